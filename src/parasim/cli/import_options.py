"""The flags that say how to read HLO, a profile or a Chakra trace, for every command that does."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from parasim.errors import InputError, located
from parasim.io.units import parse_read_rate, rate_in
from parasim.workloads.importers.hlo.options import CHOICES
from parasim.workloads.processors import PROCESSORS, Processor

Command = TypeVar("Command", bound=Callable[..., Any])


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise InputError(f"expected numbers with commas between them, not {text!r}") from None


def _listed(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[float] | None:
    return None if text is None else _numbers(text)


def _named(_context: click.Context, flag: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any] | None:
    values: dict[str, Any] = {}
    for pair in pairs:
        name, _, text = pair.rpartition("=")
        if not name:
            raise InputError(f"{flag.opts[0]} takes {flag.metavar}, not {pair!r}")
        numbers: list[Any] = [text] if flag.name == "op_seconds" else _numbers(text)
        values[name.strip()] = numbers[0] if len(numbers) == 1 else numbers
    return values or None


def parse_processor(
    _context: click.Context, _flag: click.Parameter, text: str | None
) -> str | Processor | None:
    if text is None or "," not in text:
        return text
    tflops, *memory = text.split(",")
    if len(memory) != 1:
        raise InputError(f"--processor takes a name or TFLOPS,GIB_PER_S, not {text!r}")
    with located("--processor"):
        rates = _numbers(tflops)[0], rate_in("GiB/s", memory[0], parse_read_rate)
    return Processor(text, *rates, link_gbit_per_s=1)  # an import does not use the links


def _by_name(flag: str, name: str, metavar: str, wording: str) -> Callable[[Command], Command]:
    return click.option(
        flag, name, multiple=True, metavar=metavar, callback=_named, help=f"{wording} Repeatable."
    )


def _choice(name: str, wording: str) -> Callable[[Command], Command]:
    return click.option(f"--{name}", type=click.Choice(CHOICES[name], case_sensitive=False), help=wording)


def import_options(command: Command) -> Command:
    """Adds the flags. They arrive as the keywords of `parasim.load`, None where not given."""
    flags = [
        click.option(
            "--processor",
            callback=parse_processor,
            help=f"{', '.join(PROCESSORS)}, or TFLOPS,GIB_PER_S. Default: V100; TPUv3 with a profile.",
        ),
        click.option("--ranks", type=int, help="Scale a data-parallel program to this many ranks."),
        click.option("--reduction-traffic", type=float, help="Bytes moved a byte reduced. Default: 3."),
        _by_name("--trip-count", "trip_counts", "NAME=N", "How often a loop runs."),
        _by_name("--op-seconds", "op_seconds", "NAME=SECONDS", "The time of an op, opcode or custom call."),
        _by_name(
            "--branch-probabilities", "branch_probabilities", "NAME=P,Q", "A conditional's; true first."
        ),
        _choice(
            "loops", "Where trip counts come from. Default: the profile if there is one, else the module."
        ),
        click.option("--profile", metavar="CSV", help="A profile to merge into the module."),
        _choice("compute", "The profile's times (default), or the processor's roofline."),
        _choice("unprofiled", "Drop the ops that the merged profile lacks (default), or model them."),
        _choice("recipe", "From a profile alone: a mean step (default), or each row once as in the paper."),
        click.option(
            "--keep-occurrences",
            metavar="N,N,...",
            callback=_listed,
            help="From a profile alone: keep only the rows that occur that often.",
        ),
        click.option("--step-occurrences", type=int, help="The occurrences of an op that runs once a step."),
        click.option("--groups", metavar="JSON", help="For Chakra: the ranks of each process group."),
        click.option(
            "--dimensions",
            metavar="N,N,...",
            callback=_listed,
            help="For Chakra: the ranks along each dimension that involved_dim refers to.",
        ),
        click.option(
            "--bytes-per-element",
            type=float,
            help="For Chakra traces whose sizes count elements, as STAGE's do.",
        ),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command
