"""Graphs around one collective."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import PlainValidator

from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, Instruction, Subroutine
from parasim.graph.pair_sizes import PairSizes, parse_collective_size
from parasim.graph.validate import validate
from parasim.io.rank_list import parse_ranks
from parasim.io.units import whole_number
from parasim.options import Count, Flag, GibPerS, Ranks, Size, Time, number, one_of, read_by
from parasim.workloads.generators.base import Generator


class _Reducing(Generator):
    reduction_s: Time = 0.0
    """The time to combine two full vectors."""
    reduction_gib_per_s: GibPerS | None = None
    """Adds the vector's size over this rate to that time."""

    def reduction_time(self, size: float) -> float:
        rate = self.reduction_gib_per_s
        return self.reduction_s + (size / (rate * 2**30) if rate else 0.0)


class Allreduce(_Reducing):
    """ParaGraph's benchmark: a loop of computation and an all-reduce."""

    positional = ("ranks", "size", "delay_s", "reduction_s", "loops", "overlap")

    ranks: Ranks
    """All of them take part."""
    size: Size
    """Bytes of the full vector: 4096, 1e6, 10kB, 1MiB."""
    delay_s: Time = 1e-6
    """The time of the computation before each all-reduce."""
    loops: Count = 1
    """How often both run."""
    overlap: bool = False
    """Whether the all-reduce runs beside the computation."""
    element_bytes: Count = 4
    """Bytes of one element. It only sets the reduction's operation count."""

    def graph(self) -> Graph:
        size, everyone = self.size, (tuple(range(self.ranks)),)

        # The order of these lines gives the instructions the ids that ParaGraph's generator gives them.
        build = Builder()
        loop = build.instruction("allreduce_loop", "while")
        compute = build.instruction("compute_payload", "delay", seconds=self.delay_s)
        exchange = build.instruction(
            "allreduce", "all-reduce", [] if self.overlap else [compute], bytes_out=size, groups=everyone
        )
        inputs = [build.instruction(name, "delay", bytes_out=size) for name in ("op1", "op2")]
        total = build.instruction("sum", "delay", inputs, ops=size / self.element_bytes)
        total.seconds = self.reduction_time(size)
        exchange.subroutines = (build.subroutine("reduction_subroutine", [*inputs, total]),)
        both = build.instruction("body_root", "null", [compute, exchange])
        condition = build.instruction("conditional", "delay", ops=1.0)
        loop.subroutines = (
            build.subroutine("body_subroutine", [compute, exchange, both], count=self.loops),
            build.subroutine("cond_subroutine", [condition], count=self.loops),
        )
        root = build.instruction("root", "null", [loop])
        return _checked(Graph("allreduce_generator", build.subroutine("main", [loop, root])))


def _groups(groups: Any) -> list[Group]:
    def members(group: Any) -> Group:
        if isinstance(group, str):
            return tuple(parse_ranks(group, "a group"))
        return tuple(whole_number("a rank", number(rank), least=0) for rank in group)

    try:
        listed = [members(group) for group in ([groups] if isinstance(groups, str) else groups)]
    except TypeError:
        listed = []
    if not listed:
        raise InputError(f"they must be lists of ranks, such as [[0, 1], [2, 3]], not {groups!r:.60}")
    return listed


def _size(size: Any) -> float | PairSizes:
    whole, pair_sizes = (0.0, size) if isinstance(size, PairSizes) else parse_collective_size(size)
    return pair_sizes or whole


_Groups = Annotated[list[Group], read_by(_groups, Iterable[Iterable[int] | str] | str)]


class Collective(_Reducing):
    """One collective, run by each of its groups at once.

    A root is its group's first member. The time of a reduction counts only for a collective that reduces.
    In Python, an all-to-all's size may be a matrix: the bytes that each member (a row) sends to each (a column).
    """

    positional = ("opcode", "groups", "size", "reduction_s")
    subject = "opcode"
    instead_of_ranks = "groups"

    opcode: Annotated[str, one_of(*sorted(ir.COLLECTIVE_OPCODES), what="collective")]
    """A collective such as all-gather."""
    ranks: Ranks | None = None
    """Run it over this many ranks, in place of listing groups."""
    group_size: Count | None = None
    """Run it in groups of this many consecutive ranks, not over all of them."""
    groups: Annotated[_Groups | None, Flag("RANKS", "--group", repeatable=True)] = None
    """The ranks of each group, such as 0,2,4-7."""
    size: Annotated[Any, PlainValidator(_size), Flag("SIZE")] = 0
    """Bytes of the full vector, also for all-gather and reduce-scatter."""

    def graph(self) -> Graph:
        build = Builder()
        return _checked(Graph(self.opcode, build.subroutine("main", [self.instruction(build, self.opcode)])))

    def instruction(self, build: Builder, name: str, after: Iterable[Instruction] = ()) -> Instruction:
        instruction = build.instruction(name, self.opcode, after, groups=self._members())
        if isinstance(self.size, PairSizes):
            instruction.bytes_out = self.size.equivalent_size
            instruction.subroutines = (self.size.subroutine(build),)
        else:
            instruction.bytes_out = self.size
            if self.opcode in ir.REDUCING_OPCODES:
                instruction.subroutines = (reduction_subroutine(build, self.reduction_time(self.size)),)
        return instruction

    def _members(self) -> tuple[Group, ...]:
        if self.groups and self.group_size:
            raise InputError("give either groups or group_size, not both")
        if not self.ranks:
            return tuple(self.groups or ())
        members = self.group_size or self.ranks
        if self.ranks % members:
            raise InputError(f"group_size {members} does not divide the {self.ranks} ranks")
        return tuple(tuple(range(first, first + members)) for first in range(0, self.ranks, members))


def reduction_subroutine(build: Builder, seconds: float) -> Subroutine:
    """What a reducing collective holds: the work of combining two full vectors."""
    return build.subroutine("reduction_subroutine", [build.instruction("sum", "delay", seconds=seconds)])


def _checked(graph: Graph) -> Graph:
    validate(graph)
    return graph
