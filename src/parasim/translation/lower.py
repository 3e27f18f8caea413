"""Lowering a graph, composite or per rank, to the Plan of all ranks."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import numpy as np

from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.graph.ir import Graph, Group, Instruction
from parasim.graph.pair_sizes import PairSizes
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.resources import resource_names
from parasim.translation.classes import ClassPlan, classes_of
from parasim.translation.config import Translation
from parasim.translation.expansion import ExpansionPlanner
from parasim.translation.mistakes import warn_of_first_mistake
from parasim.translation.plan import Plan, Site
from parasim.translation.program import Kind, Program
from parasim.translation.skeleton import Gap, Skeleton


def lower(graph: Graph | Mapping[int, Graph], translation: Translation, for_export: bool = False) -> Program:
    """The program with every message written out."""
    return make_plan(graph, translation, for_export).expand()


def make_plan(
    graph: Graph | Mapping[int, Graph],
    translation: Translation,
    for_export: bool = False,
    stays_compact: bool = False,
) -> Plan:
    """The graph must be valid. A collective that `translation` leaves out stays a gap that nothing crosses.

    Unless the plan `stays_compact`, a policy passes over an algorithm with too many messages to write out.
    """
    if isinstance(graph, RankGraphs) and not for_export and (classes := classes_of(graph, translation)):
        return ClassPlan(classes, translation, stays_compact).whole()
    planner = ExpansionPlanner(translation, for_export, stays_compact)
    plan = Plan(for_export)
    if not isinstance(graph, Graph):
        _add_rank_graphs(plan, graph, planner)
    elif graph.is_composite:
        _add_composite(plan, graph, planner)
    else:
        _add_rank_graphs(plan, {graph.processor_id: graph}, planner)
    plan.library_sends = planner.library_sends(plan.origins)
    plan.algorithms, plan.system_seen = planner.algorithms, planner.system_seen
    warn_of_first_mistake([graph] if isinstance(graph, Graph) else graph.values())
    return plan


def _add_composite(plan: Plan, graph: Graph, planner: ExpansionPlanner) -> None:
    skeleton = Skeleton(graph.entry, plan.origins, resource_names(graph))
    copies = plan.skeletons.stamp(skeleton.piece, np.arange(graph.ranks, dtype=np.int32)[:, np.newaxis])
    first = copies.first_nodes
    plan.cores, plan.entries, plan.exits = graph.cores, copies.entries.ravel(), copies.exits.ravel()
    plan.claims.add_composite(skeleton.claims, first)
    for gap in skeleton.gaps:
        expansion = planner.plan(gap.instruction, gap.instruction.groups, plan.skeletons.size)
        plan.collectives.append((expansion, partial(_composite_site, gap, first)))
    for end in skeleton.message_ends:
        for group in end.instruction.groups:
            (rank,) = end.instruction.owners(group)
            plan.messages.add(end, first[rank], rank, group)
    ends = [(end.instruction, end.node) for end in skeleton.message_ends]
    for instruction, node in ends + skeleton.passes:
        owners = [instruction.owners(group)[0] for group in instruction.groups]
        plan.messages.unowned += (np.delete(first, owners) + node).tolist()


def _composite_site(gap: Gap, first_nodes: IntArray) -> Site:
    is_outsider = np.ones(len(first_nodes), bool)
    is_outsider[[rank for group in gap.instruction.groups for rank in group]] = False
    origins = np.full(len(first_nodes), gap.origin, np.int32)
    return Site(first_nodes + gap.enter, first_nodes + gap.exit, origins, is_outsider.nonzero()[0])


def _add_rank_graphs(plan: Plan, graphs: Mapping[int, Graph], planner: ExpansionPlanner) -> None:
    plan.entries = plan.skeletons.add(Kind.JOIN, np.arange(max(graphs) + 1))
    plan.exits = plan.entries.copy()
    # The members of a group meet in their collectives in order, as ranks do on a communicator.
    meetings: dict[tuple[Group, int, int], dict[int, Gap]] = defaultdict(dict)
    for rank, graph in graphs.items():
        plan.cores = max(plan.cores, graph.cores)
        skeleton = Skeleton(graph.entry, plan.origins, resource_names(graph))
        copy = plan.skeletons.stamp(skeleton.piece, np.array([[rank]]))
        first, plan.entries[rank], plan.exits[rank] = (nodes.item() for nodes in copy)
        plan.claims.add_rank(skeleton.claims, rank, first)
        for end in skeleton.message_ends:
            plan.messages.add(end, first, rank, end.instruction.groups[0])
        met: Counter[tuple[Group, int]] = Counter()
        for gap in skeleton.gaps:
            key = (gap.instruction.groups[0], gap.instruction.tag)
            meetings[*key, met[key]][rank] = gap._replace(enter=first + gap.enter, exit=first + gap.exit)
            met[key] += 1
    for (group, _, _), gaps in meetings.items():
        expansion = planner.plan(_agreed(group, gaps, alone=len(graphs) == 1), [group], plan.skeletons.size)
        plan.collectives.append((expansion, partial(_meeting_site, gaps)))


def _meeting_site(gaps: dict[int, Gap]) -> Site:
    enter, leave, origin = np.zeros((3, max(gaps) + 1), np.int32)
    for rank, gap in gaps.items():
        enter[rank], leave[rank], origin[rank] = gap.enter, gap.exit, gap.origin
    return Site(enter, leave, origin, outsiders=np.empty(0, np.int32))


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
