"""Write docs/reference/ from the source: scripts/run python scripts/reference.py"""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import click
from pydantic import BaseModel

import parasim
from parasim.cli.group import group
from parasim.cli.registry import SECTIONS
from parasim.study.config.model import Config
from parasim.study.config.workload_kinds import KINDS

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by scripts/reference.py. Edit the source, not this page. -->"
LINE_WIDTH = 100
# The heading of each mapping in the config, by its model's name. The kinds of workload follow.
CONFIG_HEADINGS = {
    "Sweep": "Lists to sweep",
    "Config": "The top of the file",
    "StudySection": "A study",
    "Plot": "A plot",
    "ClusterEntry": "A cluster",
    "NamedSystem": "A named system",
    "OwnProcessor": "A processor",
    "Fault": "A fault",
    "Prices": "Prices",
    "Price": "The price of one part",
    "TunedCollective": "A tuned collective",
    "TuneSection": "The tuner",
}


def prose(text: str | None) -> str:
    """A docstring as Markdown, with a link wherever it names a page of the manual."""
    text = re.sub(r"docs/([\w-]+\.md)", r"[\1](../\1)", inspect.cleandoc(text or "").replace("\b\n", ""))
    return re.sub(r"`[^`]*`|<", lambda found: "&lt;" if found[0] == "<" else found[0], text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(" ".join(cell.split()).replace("|", ", ") for cell in row) for row in rows]
    top = [" | ".join(header), " | ".join("---" for _ in header)]
    return "\n".join(f"| {line} |" for line in top + lines) if lines else ""


def shown_default(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(shown_default, value))
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return f"`{value}`" if isinstance(value, str | int | float) and value != "" else ""


def keys_table(model: Mapping[str, Any], noun: str, left_out: Iterable[str] = ()) -> str:
    """The keys of a model's JSON schema."""
    rows = []
    for name, key in model["properties"].items():
        if name not in left_out:
            default = "required" if name in model.get("required", ()) else shown_default(key.get("default"))
            choices = shown_default(key.get("examples") or key.get("enum"))
            meaning = prose(key["description"]) + (f" One of {choices}." if choices else "")
            rows.append((f"`{name}`", default, meaning))
    return table((noun, "Default", "Meaning"), rows)


def call(name: str, function: Any) -> str:
    """How to call it, without the annotations, which name internal types."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    text = name + str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    lines = [""]
    for word in re.split(r"(?<=,) ", text):
        if len(lines[-1]) + len(word) > LINE_WIDTH:
            lines.append("   ")
        lines[-1] = f"{lines[-1]} {word}" if lines[-1] else word
    return "\n".join(["```text", *lines, "```"])


def class_entry(kind: type) -> Iterator[str]:
    is_options = issubclass(kind, BaseModel)  # whose properties are internal
    if is_options:
        yield keys_table(kind.model_json_schema(), "Option")
    for name, member in vars(kind).items():
        if name.startswith(("_", "model_")) or not getattr(member, "__doc__", None):
            continue
        if isinstance(member, property | cached_property) and not is_options:
            yield f"**`{kind.__name__}.{name}`**: {prose(member.__doc__)}"
        elif inspect.isfunction(member):
            yield from (call(f"{kind.__name__}.{name}", member), prose(member.__doc__))


def module_entries(module: ModuleType) -> Iterator[str]:
    yield f"## {module.__name__}"
    members = {name: getattr(module, name) for name in module.__all__}
    for name in sorted(members, key=lambda name: (inspect.isclass(members[name]), name)):
        member, full_name = members[name], f"{module.__name__}.{name}"
        if inspect.isclass(member):
            yield from (f"### {name}", prose(member.__doc__), *class_entry(member))
        elif callable(member):
            yield from (f"### {name}", call(full_name, member), prose(member.__doc__))


def python_page() -> Iterator[str]:
    yield "# Python"
    yield "These names are the public interface."
    yield "Sizes, rates and times may be numbers, or [text with a unit](../quantities.md)."
    for module in (parasim, parasim.workloads, parasim.collectives):
        yield from module_entries(module)


def command_entries(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"### {context.command_path.removeprefix('parasim ')}"
    yield f"```text\n{context.command_path} {' '.join(command.collect_usage_pieces(context)).strip()}\n```"
    yield prose(command.help)
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    yield table(("Option", "Meaning"), [(f"`{flag}`", prose(text)) for flag, text in filter(None, records)])
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from command_entries(subcommand(context, name))


def subcommand(parent: click.Context, name: str) -> click.Context:
    return click.Context(parent.command.get_command(parent, name), parent, name)


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "`parasim COMMAND --help` prints the same. [The `parasim` command](../cli.md) has examples and the outputs."
    top = click.Context(group, info_name="parasim", **group.context_settings)
    for title, names in SECTIONS.items():
        yield f"## {title}"
        for name in names:
            yield from command_entries(subcommand(top, name))


def config_page() -> Iterator[str]:
    yield "# Config"
    yield "Every key of `config/config.yaml`. [Writing a study](../studies.md) shows how to use them."
    schema = Config.model_json_schema()
    models = {"Config": schema, **schema["$defs"]}
    kinds = {model.__name__: f"Workload `{kind}`" for kind, model in KINDS.items()}
    sweep = set(models["Sweep"]["properties"])
    for name, heading in (
        dict.fromkeys([*CONFIG_HEADINGS, *kinds, *models]) | CONFIG_HEADINGS | kinds
    ).items():
        model = models[name]
        yield from (f"## {heading or name}", prose(model.get("description")))
        left_out = {"kind"} if name in kinds else set()
        if name == "TuneSection":
            left_out = set(models["TunedCollective"]["properties"])
            yield "It takes the keys of [a tuned collective](#a-tuned-collective), and also:"
        elif name != "Sweep" and sweep <= set(model["properties"]):
            left_out = sweep
            yield "It takes the [lists to sweep](#lists-to-sweep), and also:"
        yield keys_table(model, "Key", left_out)


def pages() -> dict[Path, str]:
    writers = {"python.md": python_page, "commands.md": commands_page, "config.md": config_page}
    return {
        FOLDER / name: "\n\n".join(filter(None, [NOTICE, *write()])) + "\n" for name, write in writers.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
