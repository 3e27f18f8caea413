"""The flags that say which system an algorithm sees, for commands that simulate nothing."""

from collections.abc import Sequence

import click

from parasim.cli.flags import Command
from parasim.errors import InputError
from parasim.system.loading import load_system
from parasim.system.supersim.overrides import parse_override
from parasim.system.system import System


def view_options(command: Command) -> Command:
    override = click.option(
        "--override",
        "overrides",
        multiple=True,
        metavar="KEY=VALUE",
        help="Changes a setting of the system, such as placement=random.",
    )
    seed = click.option("--seed", default=1, help="Draws a random placement, as in `simulate`.")
    return override(seed(command))


def system_of(source: str | None, overrides: Sequence[str], ranks: int | None = None) -> System | None:
    if overrides and not source:
        raise InputError("--override changes a system, so it needs --system")
    return load_system(source, dict(map(parse_override, overrides)), ranks) if source else None
