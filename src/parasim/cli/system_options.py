"""The flags that say which system an algorithm sees, for commands that simulate nothing."""

from collections.abc import Sequence

import click

from parasim.cli.flags import Command, fault_option
from parasim.errors import InputError
from parasim.system.faults.applying import with_faults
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
    seed = click.option("--seed", default=1, help="Draws a random placement and faults, as in `simulate`.")
    return override(seed(fault_option(command)))


def system_of(
    source: str | None, overrides: Sequence[str], faults: Sequence[str], seed: int, ranks: int | None = None
) -> System | None:
    if source:
        return with_faults(load_system(source, dict(map(parse_override, overrides)), ranks), faults, seed)
    if overrides or faults:
        raise InputError(f"--{'override' if overrides else 'fault'} changes a system, so it needs --system")
    return None
