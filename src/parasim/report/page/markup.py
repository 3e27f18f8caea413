"""The templates of the pages, which escape whatever they are given, and the phrases that pages share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from parasim.io.files import write_file


def write_html(path: Path, template: str, **variables: object) -> Path:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "listed": listed}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    write_file(path, environment.get_template(template).render(variables))
    return path


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def between(values: Iterable[float], name: Callable[[float], str]) -> str:
    """The least and the most, in words that do not suggest an order of sizes."""
    ordered = sorted(values)
    ends = list(dict.fromkeys(map(name, ordered[:1] + ordered[-1:])))
    return "between " * (len(ends) > 1) + " and ".join(ends)


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"
