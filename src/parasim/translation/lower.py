"""Lowering a graph, composite or per rank, to the Program of all ranks."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from parasim import limits
from parasim.errors import InputError, warn
from parasim.graph.ir import Graph, Group, Instruction
from parasim.graph.pair_sizes import PairSizes
from parasim.graph.resources import resource_names
from parasim.translation.claims import Claims
from parasim.translation.config import Translation
from parasim.translation.expansion import Expander, Site
from parasim.translation.mistakes import first_mistake
from parasim.translation.program import Kind, Origin, Program, ProgramBuilder
from parasim.translation.skeleton import Gap, MessageEnd, Skeleton


def lower(graph: Graph | Mapping[int, Graph], translation: Translation, for_export: bool = False) -> Program:
    """The graph must be valid. A collective that `translation` leaves out stays a gap that nothing crosses."""
    lowering = _Lowering(translation, for_export)
    if not isinstance(graph, Graph):
        program = lowering.lower_rank_graphs(graph)
    elif graph.is_composite:
        program = lowering.lower_composite(graph)
    else:
        program = lowering.lower_rank_graphs({graph.processor_id: graph})
    program.origins, program.algorithms = lowering.origins, lowering.expander.algorithms
    program.cores, viewer = lowering.cores, lowering.expander.viewer
    program.system_seen = viewer.digest() if viewer.was_asked else None
    lowering.messages.connect(program)
    lowering.claims.connect(program)
    if lowering.mistake:
        warn(lowering.mistake)
    if any(origin.executions > 1 for origin in program.origins):
        limits.check_limit("executions of instructions", program.executions().sum(), limits.MAX_EXECUTIONS)
    return program


class _Messages:
    """The graph's own sends and receives. Those of one source, destination and tag match in order."""

    def __init__(self) -> None:
        self._channels: dict[tuple[int, int, int], tuple[list[int], list[int]]] = defaultdict(
            lambda: ([], [])
        )
        self.unowned: list[int] = []

    def add(self, end: MessageEnd, first_node: int, rank: int, group: Group) -> None:
        """In every form of group the source comes first and the destination last."""
        if end.kind == Kind.SEND:
            self._channels[rank, group[-1], end.instruction.tag][0].append(first_node + end.node)
        else:
            self._channels[group[0], rank, end.instruction.tag][1].append(first_node + end.node)

    def connect(self, program: Program) -> None:
        program.kind[self.unowned] = Kind.JOIN
        program.bytes[self.unowned] = 0
        for (source, destination, _), (sends, receives) in self._channels.items():
            for node in sends:
                program.peer[node] = destination
            for node in receives:
                program.peer[node] = source
            for send, receive in zip(sends, receives, strict=False):
                program.partner[send], program.partner[receive] = receive, send


class _Lowering:
    def __init__(self, translation: Translation, for_export: bool) -> None:
        self.builder = ProgramBuilder()
        self.expander = Expander(self.builder, translation, for_export)
        self.messages = _Messages()
        self.claims = Claims()
        self.origins: list[Origin] = []
        self.cores = 1
        self.mistake: str | None = None

    def lower_composite(self, graph: Graph) -> Program:
        self.cores, self.mistake = graph.cores, first_mistake(graph)
        ranks = np.arange(graph.ranks, dtype=np.int32)
        skeleton = Skeleton(graph.entry, self.origins, resource_names(graph))
        copies = self.builder.stamp(skeleton.piece, ranks[:, np.newaxis])
        first = copies.first_nodes
        self.claims.add_composite(skeleton.claims, first)
        expansions = self.expander.plan((gap.instruction, gap.instruction.groups) for gap in skeleton.gaps)
        for gap, expansion in zip(skeleton.gaps, expansions, strict=True):
            site = Site(first + gap.enter, first + gap.exit, np.full_like(ranks, gap.origin))
            self.expander.expand(expansion, site)
            outsiders = np.delete(ranks, [rank for group in gap.instruction.groups for rank in group])
            self.builder.link(site.enter[outsiders], site.exit[outsiders])
        for end in skeleton.message_ends:
            for group in end.instruction.groups:
                (rank,) = end.instruction.owners(group)
                self.messages.add(end, first[rank], rank, group)
        ends = [(end.instruction, end.node) for end in skeleton.message_ends]
        for instruction, node in ends + skeleton.passes:
            owners = [instruction.owners(group)[0] for group in instruction.groups]
            self.messages.unowned += (np.delete(first, owners) + node).tolist()
        return self.builder.finish(copies.entries.ravel(), copies.exits.ravel())

    def lower_rank_graphs(self, graphs: Mapping[int, Graph]) -> Program:
        entries = self.builder.add(Kind.JOIN, np.arange(max(graphs) + 1))
        exits = entries.copy()
        # The members of a group meet in their collectives in order, as ranks do on a communicator.
        meetings: dict[tuple[Group, int, int], dict[int, Gap]] = defaultdict(dict)
        for rank, graph in graphs.items():
            self.cores, self.mistake = max(self.cores, graph.cores), self.mistake or first_mistake(graph)
            skeleton = Skeleton(graph.entry, self.origins, resource_names(graph))
            copy = self.builder.stamp(skeleton.piece, np.array([[rank]]))
            first, entries[rank], exits[rank] = (nodes.item() for nodes in copy)
            self.claims.add_rank(skeleton.claims, rank, first)
            for end in skeleton.message_ends:
                self.messages.add(end, first, rank, end.instruction.groups[0])
            met: Counter[tuple[Group, int]] = Counter()
            for gap in skeleton.gaps:
                key = (gap.instruction.groups[0], gap.instruction.tag)
                meetings[*key, met[key]][rank] = gap._replace(enter=first + gap.enter, exit=first + gap.exit)
                met[key] += 1
        expansions = self.expander.plan(
            (_agreed(group, gaps, alone=len(graphs) == 1), [group])
            for (group, _, _), gaps in meetings.items()
        )
        for ((group, _, _), gaps), expansion in zip(meetings.items(), expansions, strict=True):
            site = Site(*np.zeros((3, max(group) + 1), np.int32))
            for rank, gap in gaps.items():
                site.enter[rank], site.exit[rank], site.origin[rank] = gap.enter, gap.exit, gap.origin
            self.expander.expand(expansion, site)
        return self.builder.finish(entries, exits)


def _agreed(group: Group, gaps: dict[int, Gap], alone: bool) -> Instruction:
    """The collective that all members of the group have at this point."""

    def summary(instruction: Instruction) -> str:
        seconds = sum(each.seconds for subroutine in instruction.subroutines for each in subroutine.walk())
        reduction = f", reduced in {seconds:g} s" if seconds else ""
        return f"{instruction.opcode} of {instruction.bytes_out:.16g} bytes{reduction}"

    witness, (instruction, *_) = next(iter(gaps.items()))
    expected, pair_sizes = summary(instruction), PairSizes.of(instruction)
    for rank in group:
        found = summary(gaps[rank].instruction) if rank in gaps else "no collective on that group"
        if found != expected:
            advice = ". Give the graphs of all ranks, or translate them first" if alone else ""
            raise InputError(
                f"instruction {instruction.name!r}: where rank {witness} has this {expected}, "
                f"rank {rank} has {found}{advice}"
            )
        if PairSizes.of(gaps[rank].instruction) != pair_sizes:
            raise InputError(
                f"instruction {instruction.name!r}: ranks {witness} and {rank} differ in the sizes of its pairs"
            )
    return instruction
