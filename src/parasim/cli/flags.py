"""Flags from models of options. Each hands on None unless it is given, so that the model's default holds."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import click

from parasim.errors import InputError, located
from parasim.options import Options, flag_mark
from parasim.workloads.importers.chakra.options import TraceOptions
from parasim.workloads.importers.hlo.options import ImportOptions

Command = TypeVar("Command", bound=Callable[..., Any])

fault_option = click.option(
    "--fault",
    "--faults",
    "faults",
    multiple=True,
    metavar="'KEY=VALUE ...'",
    help="Such as 'switch=spine1 share=0' or 'rank=3 slowdown=1.3'. Repeatable.",
)


def flag_of(model: type[Options], name: str, *spelling: str, **settings: Any) -> Callable[[Command], Command]:
    """The flag of one option. `spelling` and `settings`, which are click's, replace what follows from it."""
    field = model.model_fields[name]
    flag = flag_mark(field.rebuild_annotation())
    long = flag.name or f"--{name.replace('_', '-')}"
    is_switch = field.annotation in (bool, bool | None)

    def read(_context: click.Context, parameter: click.Parameter, text: Any) -> Any:
        with located(parameter.opts[0]):
            return None if text in (None, ()) else model.read(name, text)

    wording = (field.description or "") + " Repeatable." * flag.repeatable
    if not (field.is_required() or field.default_factory or field.default is None):
        wording += (
            f" Default: {str(field.default).lower() if isinstance(field.default, bool) else field.default}."
        )
    derived: dict[str, Any] = {"required": True} if field.is_required() else {"default": None}
    derived |= {"callback": read, "help": wording}
    if not is_switch:
        derived |= {"type": str, "metavar": flag.metavar, "multiple": flag.repeatable}
    option = click.option(
        *(spelling or [f"{long}/--no-{long[2:]}" if is_switch else long]), name, **derived | settings
    )
    if not flag.is_also_switch:
        return option
    # For the help alone: `_with_switch_values` replaces it.
    negation = click.option(f"--no-{long[2:]}", is_flag=True, expose_value=False, help=f"As {long}=false.")
    return lambda command: option(negation(command))


def command_class(model: type[Options]) -> type[click.Command]:
    """For a command with the model's flags, of which some take a value and also serve as switches."""

    class WithSwitches(click.Command):
        def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
            return super().parse_args(ctx, _with_switch_values(model, args))

    return WithSwitches


def _with_switch_values(model: type[Options], words: list[str]) -> list[str]:
    """The words of a command, with a value for each flag that may have one and is used as a switch."""
    words = list(words)
    for name, field in model.model_fields.items():
        if not flag_mark(field.rebuild_annotation()).is_also_switch:
            continue
        long = name.replace("_", "-")
        for index, (word, following) in enumerate(pairwise([*words, ""])):
            if word == f"--no-{long}":
                words[index] = f"--{long}=false"
            elif word == f"--{long}":
                try:
                    model.read(name, following)
                except InputError:
                    words[index] = f"--{long}=true"
    return words


def import_options(command: Command) -> Command:
    """Adds the flags that say how to read HLO, a profile or a Chakra trace: the keywords of `parasim.load`."""
    for name in reversed(ImportOptions.model_fields | TraceOptions.model_fields):
        command = flag_of(ImportOptions if name in ImportOptions.model_fields else TraceOptions, name)(
            command
        )
    return command
