"""`parasim check`."""

import re
from itertools import groupby
from typing import NamedTuple

import click

from parasim import limits
from parasim.cli.output import json_option, print_json
from parasim.cli.system_options import system_of, view_options
from parasim.collectives.algorithm import Choice
from parasim.collectives.checking import mistake_of
from parasim.collectives.grid import Grid
from parasim.collectives.labels import config_entry, label_text
from parasim.collectives.registry import choose
from parasim.collectives.system_view import Viewer
from parasim.errors import InputError
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.io.rank_list import format_ranks
from parasim.io.units import parse_size
from parasim.system.view import view_on_demand
from parasim.translation.config import load_translation

_DEFAULT_RANKS = "1-17"


class _Verdict(NamedTuple):
    algorithm: str
    collective: str
    ranks: int
    mistake: str | None

    def as_json(self) -> dict[str, object]:
        return dict(zip(("algorithm", "collective", "ranks", "fault"), self, strict=True))


@click.command()
@click.argument("algorithm", nargs=-1, required=True)
@click.option(
    "--collective",
    type=click.Choice(sorted(COLLECTIVE_OPCODES), case_sensitive=False),
    help="By default, each that the algorithm does.",
)
@click.option(
    "--ranks", metavar="COUNTS", help=f"Such as 6 or 2-8,64. By default {_DEFAULT_RANKS}, or all of a grid."
)
@click.option("--size", default="1MB", help="The full vector, for an algorithm that depends on it.")
@click.option("--system", metavar="LABEL|FILE", help="For an algorithm that looks at the system or its grid.")
@view_options
@json_option
def command(
    algorithm: tuple[str, ...],
    collective: str | None,
    ranks: str | None,
    size: str,
    system: str | None,
    overrides: tuple[str, ...],
    seed: int,
    faults: tuple[str, ...],
    as_json: bool,
) -> None:
    """Prove that ALGORITHM performs its collectives, or tell why not and exit with status 1.

    ALGORITHM is a label with any options (sra-knomial radix=3), file.py:function, or a translation config.
    """
    verdicts, target = [], system_of(system, overrides, faults, seed)
    for opcode, choice in _choices(" ".join(algorithm), collective, target.grid if target else None).items():
        viewer = Viewer(view_on_demand(target, seed) if target else None)
        for count in _counts(ranks or _whole_grid(choice) or _DEFAULT_RANKS):
            if not ranks and viewer.was_asked and count > viewer.ranks:
                break
            mistake = mistake_of(choice, opcode, list(range(count)), parse_size(size), viewer)
            verdicts.append(_Verdict(choice.name, opcode, count, mistake))
    correct = not any(each.mistake for each in verdicts)
    if as_json:
        print_json({"correct": correct, "checks": [each.as_json() for each in verdicts]})
    else:
        for _, alike in groupby(verdicts, key=lambda each: each.collective):
            _print(list(alike))
    if not correct:
        raise click.exceptions.Exit(1)


def _choices(algorithm: str, opcode: str | None, grid: Grid | None) -> dict[str, Choice]:
    if algorithm.lower().endswith(".json"):
        choices = load_translation(algorithm).choices
        if not (wanted := {key: choices[key] for key in choices if opcode in (None, key)}):
            raise InputError(f"{algorithm} names no algorithm for {opcode or 'any collective'}")
        return wanted
    entry = config_entry(algorithm, grid)
    choice = choose(entry, opcode, label_text(algorithm))
    return dict.fromkeys([opcode] if opcode else choice.opcodes, choice)


def _whole_grid(choice: Choice) -> str | None:
    options = choice.options
    if choice.algorithm.code_digest:
        return None
    if "across" in options:
        nodes = _whole_grid(options["across"])
        per_node = options.get("ranks_per_node")
        return str(int(nodes) * per_node) if nodes and per_node else None
    if "dimension_widths" not in options:
        return None
    return str(Grid(options["dimension_widths"], options.get("concentration", 1)).ranks)


def _counts(text: str) -> list[int]:
    counts: set[int] = set()
    for item in text.split(","):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item.replace(" ", ""))
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise InputError(f"--ranks: expected counts from 1 up, such as 6 or 2-8,64, not {text!r}")
        limits.check_limit("ranks", int(match[2] or match[1]), limits.MAX_RANKS)
        counts.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(counts)


def _print(verdicts: list[_Verdict]) -> None:
    subject = f"{verdicts[0].algorithm}, {verdicts[0].collective}"
    if right := [each.ranks for each in verdicts if not each.mistake]:
        click.echo(f"{subject}: correct on {format_ranks(right, most_spans=len(right))} ranks")
    if wrong := [each for each in verdicts if each.mistake]:
        counts = format_ranks([each.ranks for each in wrong], most_spans=len(wrong))
        click.echo(f"{subject}: WRONG on {counts} ranks")
        click.echo(f"  On {wrong[0].ranks}: {wrong[0].mistake}")
