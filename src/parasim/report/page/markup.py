"""The templates of the pages, which escape whatever they are given."""

from pathlib import Path

from parasim.io.files import write_file
from parasim.io.wording import counted, listed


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
