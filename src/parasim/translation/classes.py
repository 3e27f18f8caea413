"""The plan of a graph whose ranks come in classes. Each class is flattened once, and not once for each rank.

The communications that differ only in when they happen, such as the all-gathers of all layers, are one
`Communication`. The *catalogue* is a program that has each of those once, on all its ranks. From it an engine can tell
which ranks behave alike, and run one representative of each kind.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.ir import Graph, Group, Instruction
from parasim.graph.rank_graphs import RankClass, RankGraphs
from parasim.graph.resources import resource_names
from parasim.translation.config import Translation
from parasim.translation.expansion import Expansion, ExpansionPlanner
from parasim.translation.mistakes import warn_of_first_mistake
from parasim.translation.plan import Plan, Site
from parasim.translation.program import Kind, Origin, Program, ProgramBuilder, check_node_count
from parasim.translation.skeleton import Skeleton

# A composite graph with fewer, such as a benchmark of one collective, gains nothing from being a class.
_LEAST_COLLECTIVES, _LEAST_EXECUTIONS = 3, 16
_NO_MERGING = (
    "The rate engine runs one rank for all that behave alike, but not with routing=ecmp, adaptive routing "
    "over unequal paths, send_order=supersim, a message overhead, a timeline, another job, jitter or a fault that "
    "begins or ends"
)
_UNLIKE = (
    "Too few of the ranks behave alike on this system, and with this placement, for one to stand for many"
)
_COPIED = ("kind", "turns_before", "turns_after", "bytes", "extra_bytes", "seconds", "parameter")


def classes_of(graph: object, translation: Translation) -> Sequence[RankClass]:
    """There are none under a policy, which may choose otherwise for each of several equal collectives."""
    if translation.policies:
        return ()
    if isinstance(graph, Graph):
        return (
            [RankClass(range(graph.ranks), graph)] if translation.on_cluster and _is_one_class(graph) else ()
        )
    return graph.classes if isinstance(graph, RankGraphs) else ()


def _is_one_class(graph: Graph) -> bool:
    """Whether all ranks go through the same collectives, so many that it pays to tell which ranks are alike."""
    collectives = [each for each in graph.entry.walk() if each.opcode in ir.COLLECTIVE_OPCODES]
    is_small = len(collectives) < _LEAST_COLLECTIVES or _executions_in(graph.entry) < _LEAST_EXECUTIONS
    if is_small or not graph.is_composite or resource_names(graph):
        return False
    others = {"conditional"} | ir.COMMUNICATION_OPCODES - ir.COLLECTIVE_OPCODES
    members = {sum(map(len, groups)) for groups in {each.groups for each in collectives}}
    return members == {graph.ranks} and not any(each.opcode in others for each in graph.entry.walk())


def _executions_in(subroutine: ir.Subroutine) -> int:
    """Of collectives."""
    return subroutine.count * sum(
        1 if each.opcode in ir.COLLECTIVE_OPCODES else sum(map(_executions_in, each.subroutines))
        for each in subroutine.instructions
    )


class Port(NamedTuple):
    """Where a communication joins a class's skeleton."""

    rank_class: int
    kind: Kind  # ENTER or EXIT of a collective, SEND or RECV of a message


@dataclass(eq=False)
class Communication:
    """It takes place several times, on the same groups with the same sizes."""

    instruction: Instruction  # the first
    expansion: Expansion | None  # of a collective
    nodes: dict[Port, list[int]] = field(default_factory=dict)  # of the skeleton, for each time


class Representatives(NamedTuple):
    """A program in which each rank stands for several. The arrays go by its nodes."""

    program: Program
    source: IntArray  # the catalogue's node of which it is a copy, or -1
    instance: IntArray  # a number that the nodes share which one communication has at one place in the graph


class ClassPlan:
    """The graphs have no conditionals and no resources, and each communication takes all ranks of its class."""

    def __init__(self, classes: Sequence[RankClass], translation: Translation, stays_compact: bool) -> None:
        self.origins: list[Origin] = []
        self.members: list[IntArray] = [np.array(each.ranks, np.int32) for each in classes]
        self.skeletons = [Skeleton(each.graph.entry, self.origins) for each in classes]
        self.ranks, self.cores = sum(map(len, self.members)), max(each.graph.cores for each in classes)
        planner = ExpansionPlanner(translation, for_export=False, stays_compact=stays_compact)
        self.communications = _communications(self.skeletons, planner)
        self._library_sends = planner.library_sends(self.origins)
        self.algorithms, self.system_seen = planner.algorithms, planner.system_seen
        warn_of_first_mistake(each.graph for each in classes)

    @property
    def nodes(self) -> int:
        """Of all ranks' skeletons."""
        return sum(
            len(ranks) * len(each.piece) for ranks, each in zip(self.members, self.skeletons, strict=True)
        )

    @property
    def executions(self) -> float:
        """Of those nodes."""
        counts = np.array([origin.executions for origin in self.origins] + [1.0])
        return sum(
            len(ranks) * float(counts[each.piece.origin].sum())
            for ranks, each in zip(self.members, self.skeletons, strict=True)
        )

    def whole(self) -> Plan:
        """With every rank."""
        self._check_size(self.members, _NO_MERGING)
        plan = self._new_plan(self.origins)
        first_node = self._stamp_skeletons(plan.skeletons, self.members, plan)
        ends = [end for skeleton in self.skeletons for end in skeleton.message_ends]
        distinct = {id(end.instruction.groups): end.instruction.groups for end in ends}
        pairs = {identity: np.array(groups) for identity, groups in distinct.items()}
        for end in ends:
            plan.messages.add_pairs(end, first_node, pairs[id(end.instruction.groups)])
        for each in self.communications:
            if each.expansion:
                for nodes in zip(*each.nodes.values(), strict=True):
                    site = partial(self._site, first_node, dict(zip(each.nodes, nodes, strict=True)))
                    plan.collectives.append((each.expansion, site))
        return plan

    @cached_property
    def catalogue(self) -> Program:
        """Its origins are the communications, with the executions of all their times. It is not meant to be run."""
        plan = self._new_plan([self._origin_of(each) for each in self.communications])
        plan.entries = plan.exits = plan.skeletons.add(Kind.JOIN, np.arange(self.ranks))
        for number, each in enumerate(self.communications):
            by_rank = {kind: np.zeros(self.ranks, np.int32) for _, kind in each.nodes}
            for port, (node, *_) in each.nodes.items():
                piece, ranks = self.skeletons[port.rank_class].piece, self.members[port.rank_class]
                columns = {name: getattr(piece, name)[node] for name in _COPIED if name != "kind"}
                if not each.expansion:
                    columns |= self._other_ends(each, port, first_node=plan.skeletons.size)
                by_rank[port.kind][ranks] = plan.skeletons.add(port.kind, ranks, origin=number, **columns)
            if each.expansion:
                origin, nobody = np.broadcast_to(number, self.ranks), np.empty(0, np.int32)
                site = partial(Site, by_rank[Kind.ENTER], by_rank[Kind.EXIT], origin, nobody)
                plan.collectives.append((each.expansion, site))
        return plan.compact(only_if_large=True)

    def of_representatives(self, stand_in: IntArray) -> Representatives:
        """`stand_in` gives for each node of the catalogue its counterpart on the representative of its rank."""
        catalogue, builder, plan = self.catalogue, ProgramBuilder(), Plan(for_export=False)
        is_own = stand_in == np.arange(len(stand_in))
        is_representative = is_own[: self.ranks]
        number_of_rank = (np.cumsum(is_representative) - 1)[stand_in[: self.ranks]]
        chosen = [number_of_rank[ranks[is_representative[ranks]]] for ranks in self.members]
        self._check_size(chosen, _UNLIKE)
        first_node = self._stamp_skeletons(builder, chosen, plan)
        own_nodes, own_edges = np.flatnonzero(is_own), np.flatnonzero(is_own[catalogue.after])
        origin_of_node = catalogue.origin[own_nodes]
        origin_of_edge = catalogue.origin[catalogue.after[own_edges]]
        copies = []
        for number, each in enumerate(self.communications):
            nodes, edges = own_nodes[origin_of_node == number], own_edges[origin_of_edge == number]
            made = self._add_copies(builder, each, nodes, number_of_rank, first_node)
            builder.link(
                *(made[:, nodes.searchsorted(ends[edges])] for ends in (catalogue.before, catalogue.after))
            )
            copies.append((nodes, made))

        program = self._with_notes(builder.finish(plan.entries, plan.exits))
        source, instance, instances = np.full(len(program), -1), np.full(len(program), -1), 0
        for nodes, made in copies:
            source[made], instance[made] = nodes, instances + np.arange(len(made))[:, np.newaxis]
            instances += len(made)
            for name in _COPIED:
                getattr(program, name)[made] = getattr(catalogue, name)[nodes]
            peer, partner = catalogue.peer[nodes], catalogue.partner[nodes]
            program.peer[made] = np.where(peer < 0, -1, number_of_rank[peer])
            program.partner[made[:, partner >= 0]] = made[
                :, nodes.searchsorted(stand_in[partner[partner >= 0]])
            ]
        limits.check_limit("executions of instructions", program.executions().sum(), limits.MAX_EXECUTIONS)
        return Representatives(program, source, instance)

    def _check_size(self, members: list[IntArray], cause: str) -> None:
        """Before the program takes any memory. A member of a collective has two nodes in it, or more."""
        sizes = (len(each.piece) + 2 * len(each.gaps) for each in self.skeletons)
        try:
            check_node_count(sum(len(ranks) * size for ranks, size in zip(members, sizes, strict=True)))
        except InputError as error:
            raise InputError(f"{error}. {cause}") from None

    def _add_copies(
        self,
        builder: ProgramBuilder,
        communication: Communication,
        nodes: IntArray,
        number_of_rank: IntArray,
        first_node: IntArray,
    ) -> IntArray:
        """The node [time, node] for each of these of the catalogue: the skeleton's at a port, and else a new one."""
        rank, kind = self.catalogue.rank[nodes], self.catalogue.kind[nodes]
        times = len(next(iter(communication.nodes.values())))
        made, origin = np.full((2, times, len(nodes)), -1, np.int32)
        for port, in_skeleton in communication.nodes.items():
            in_class = self.class_of_rank[rank] == port.rank_class
            origin[:, in_class] = self.skeletons[port.rank_class].piece.origin[in_skeleton, np.newaxis]
            at_port = in_class & (kind == port.kind)
            made[:, at_port] = np.add.outer(in_skeleton, first_node[number_of_rank[rank[at_port]]])
        is_new = made[0] < 0
        new_ranks = np.tile(number_of_rank[rank[is_new]], times)
        made[:, is_new] = builder.add(Kind.JOIN, new_ranks, origin=origin[:, is_new].ravel()).reshape(
            times, -1
        )
        return made

    @cached_property
    def class_of_rank(self) -> IntArray:
        of_rank = np.empty(self.ranks, np.int32)
        for number, ranks in enumerate(self.members):
            of_rank[ranks] = number
        return of_rank

    def _with_notes(self, program: Program) -> Program:
        notes = {name: getattr(self, name) for name in ("origins", "algorithms", "cores", "system_seen")}
        return replace(program, **notes)

    def _new_plan(self, origins: list[Origin]) -> Plan:
        plan = Plan(for_export=False)
        plan.origins, plan.library_sends, plan.cores = origins, self._library_sends, self.cores
        plan.algorithms, plan.system_seen = self.algorithms, self.system_seen
        return plan

    def _stamp_skeletons(self, builder: ProgramBuilder, members: list[IntArray], plan: Plan) -> IntArray:
        """Gives `plan` the entries and the exits, and returns each rank's first node."""
        first_node, plan.entries, plan.exits = np.empty((3, sum(map(len, members))), np.int32)
        for ranks, skeleton in zip(members, self.skeletons, strict=True):
            copies = builder.stamp(skeleton.piece, ranks[:, np.newaxis])
            first_node[ranks], plan.entries[ranks], plan.exits[ranks] = (each.ravel() for each in copies)
        return first_node

    def _site(self, first_node: IntArray, nodes: dict[Port, int]) -> Site:
        enter, leave, origin = np.empty((3, self.ranks), np.int32)
        for (rank_class, kind), node in nodes.items():
            ranks = self.members[rank_class]
            (enter if kind == Kind.ENTER else leave)[ranks] = first_node[ranks] + node
            origin[ranks] = self.skeletons[rank_class].piece.origin[node]
        return Site(enter, leave, origin, outsiders=np.empty(0, np.int32))

    def _origin_of(self, communication: Communication) -> Origin:
        port, nodes = next(iter(communication.nodes.items()))
        origins = [self.origins[each] for each in self.skeletons[port.rank_class].piece.origin[nodes]]
        return origins[0]._replace(parent=-1, executions=sum(each.executions for each in origins))

    def _other_ends(self, message: Communication, port: Port, first_node: int) -> dict[str, IntArray]:
        """The peers and partners of a port's nodes in the catalogue, where the other port's lie beside them."""
        pairs = np.array(message.instruction.groups)
        own, other = pairs.T if port.kind == Kind.SEND else pairs.T[::-1]
        peer = other[np.argsort(own)]
        beside = len(peer) if port == next(iter(message.nodes)) else -len(peer)
        return {"peer": peer, "partner": first_node + beside + np.argsort(np.argsort(peer))}


def _communications(skeletons: list[Skeleton], planner: ExpansionPlanner) -> list[Communication]:
    """Those of one kind meet in their order, as ranks do on a communicator."""
    found: dict[Hashable, Communication] = {}
    numbers: dict[tuple[Group, ...], int] = {}
    by_identity: dict[int, int] = {}  # comparing equal groups would take a pass over the ranks

    def number_of(groups: tuple[Group, ...]) -> int:
        if id(groups) not in by_identity:
            by_identity[id(groups)] = numbers.setdefault(groups, len(numbers))
        return by_identity[id(groups)]

    for rank_class, skeleton in enumerate(skeletons):
        for instruction, _, enter, leave in skeleton.gaps:
            key = (number_of(instruction.groups), instruction.tag, planner.key_of(instruction))
            if key not in found:
                found[key] = Communication(instruction, planner.plan(instruction, instruction.groups, 0))
            for kind, node in ((Kind.ENTER, enter), (Kind.EXIT, leave)):
                found[key].nodes.setdefault(Port(rank_class, kind), []).append(node)
        for instruction, kind, node in skeleton.message_ends:
            key = (number_of(instruction.groups), instruction.tag, skeleton.piece.bytes[node])
            message = found.setdefault(key, Communication(instruction, None))
            message.nodes.setdefault(Port(rank_class, kind), []).append(node)
    return list(found.values())
