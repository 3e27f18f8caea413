"""Synthetic traffic as a workload, and as a system's background."""

from collections.abc import Mapping
from typing import Annotated, Any

from parasim import limits
from parasim.errors import InputError
from parasim.graph.builder import Builder
from parasim.graph.ir import TRAFFIC, Graph
from parasim.options import Count, Flag, Ranks, Share, one_of, read_by, whole
from parasim.workloads.generators.base import Generator

_OTHER_NAMES = {"uniform_random": "uniform", "adversarial": "group_attack"}
_LEAST_LOAD = 1e-6
_Cycles = Annotated[int, whole(most=limits.MAX_BLAST_CYCLES), Flag("N")]


def _spelled_out(pattern: Any) -> str:
    name = str(pattern).strip().lower().replace("-", "_").replace(" ", "_")
    return _OTHER_NAMES.get(name, name)


class Traffic(Generator):
    """Synthetic traffic: every rank of the system sends at a steady rate, and latency and throughput are measured."""

    positional = ("pattern", "load")
    subject = "pattern"

    pattern: Annotated[
        str,
        one_of("uniform", "tornado", "group_attack", "bit_complement", "random_exchange", what="pattern"),
        read_by(_spelled_out, str),
    ]
    """uniform, tornado, group_attack, bit_complement or random_exchange."""
    load: Share
    """What each rank sends, as a share of the speed of its links."""
    message_flits: Annotated[int, whole(most=limits.MAX_BLAST_FLITS), Flag("N")] | None = None
    """The length of a message. By default one packet of the system."""
    group_size: Count | None = None
    """The ranks in a group of group_attack. By default those of a dragonfly's group, or else of one switch."""
    warm_up_cycles: _Cycles | None = None
    """How long it runs before it is measured. By default 2,000, or more on a large network or at a low load."""
    measured_cycles: _Cycles | None = None
    """How long it is measured. By default 2.5 times the default warm-up."""
    ranks: Ranks = 1
    """Only sizes a family of systems, such as torus-c2b4."""

    def graph(self) -> Graph:
        """Its one instruction stands for the traffic, and has the options in its name."""
        self.check()
        build = Builder()
        mark = build.instruction(f"{TRAFFIC}1 {self.describe(self.pattern, 'pattern', 'ranks')}", "delay")
        return Graph("traffic", build.subroutine("main", [mark]), self.ranks - 1)

    def check(self) -> None:
        if self.load < _LEAST_LOAD:
            raise InputError(f"load must be {_LEAST_LOAD:g} or more, not {self.load:g}")
        if self.group_size and self.pattern != "group_attack":
            raise InputError(f"group_size does not apply to {self.pattern}")

    @classmethod
    def of_instruction(cls, name: str) -> "Traffic":
        version, _, label = name.removeprefix(TRAFFIC).partition(" ")
        if version != "1":
            raise InputError(f"this ParaSim reads synthetic traffic of version 1, not {version!r:.20}")
        return cls.from_label(label)


def read_background(given: Any) -> tuple[Traffic, ...]:
    """From a label, a mapping of options, or a list of either. What has no load is left out."""

    def read(entry: Any) -> Traffic:
        if not isinstance(entry, str | Mapping):
            raise InputError(f'expected traffic such as "uniform load=0.2", not {entry!r:.60}')
        return Traffic.from_label(entry) if isinstance(entry, str) else Traffic(**entry)

    return tuple(each for each in map(read, given if isinstance(given, list) else [given]) if each.load)
