"""For commands whose SOURCE is a workload or a system."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from click.core import ParameterSource

from parasim.errors import InputError
from parasim.system.loading import load_system, looks_like_system
from parasim.system.supersim.overrides import parse_override
from parasim.system.system import System

system_flag = click.option(
    "--system", "is_system", is_flag=True, help="SOURCE is a system, where its name does not show that."
)


@contextmanager
def read_as_workload(source: str) -> Iterator[None]:
    """Profiles and HLO dumps share their extensions with edge lists."""
    try:
        yield
    except InputError as error:
        if Path(source).suffix.lower() in (".csv", ".tsv", ".txt") and Path(source).is_file():
            raise InputError(f"{error}\nIf the file is the edge list of a system, add --system") from None
        raise


def system_in(
    source: str, overrides: Sequence[str], is_system: bool, of_workloads: Collection[str]
) -> System | None:
    """None if SOURCE is a workload. `of_workloads` names the flags that a system does not take."""
    if not is_system and not looks_like_system(source):
        if overrides:
            raise click.UsageError(
                f"Got unexpected extra argument ({overrides[0]}). Only a system takes overrides: see --system"
            )
        return None
    context = click.get_current_context()
    for flag in context.command.params:
        if (
            flag.name in of_workloads
            and context.get_parameter_source(flag.name) is not ParameterSource.DEFAULT
        ):
            raise InputError(f"{flag.opts[0]} is for a workload, and {source} is a system")
    return load_system(source, dict(map(parse_override, overrides)))
