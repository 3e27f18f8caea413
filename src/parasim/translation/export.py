"""The Program as per-rank ParaGraph graphs, for SuperSim and for ParaGraph's other tools."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from parasim.arrays import IntArray, occurrence, offsets
from parasim.errors import InputError, located, warn
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.individualise import individualise
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.resources import resource_names, with_fixed_order
from parasim.graph.together import Together
from parasim.translation.config import Translation, translation_of_label
from parasim.translation.lower import lower
from parasim.translation.program import Kind, Program
from parasim.translation.single_release import release_once

_EXPANDABLE = ir.COMMUNICATION_OPCODES - ir.PROTOCOL_OPCODES


def export(
    graph: Graph | Mapping[int, Graph], translation: Translation, every_rank: bool = False
) -> RankGraphs:
    """Translate a valid graph. With `every_rank`, a composite's ranks that never communicate get a graph too."""
    if isinstance(graph, Together):
        return _export_jobs(graph, translation)
    graphs = _without_resources({graph.processor_id: graph} if isinstance(graph, Graph) else graph)
    graph = graphs[graph.processor_id] if isinstance(graph, Graph) and graph.is_composite else graphs
    sources = [graph] if isinstance(graph, Graph) else graph.values()
    if isinstance(graph, Graph):
        _check_bonds(graph)
    program = lower(graph, translation, for_export=True)
    opcodes = {each.opcode for source in sources for each in source.entry.walk() if _is_open(each)}
    if left := sorted(opcodes & ir.COLLECTIVE_OPCODES - program.algorithms.keys()):
        warn(f"the translation config names no algorithm for {', '.join(left)}: left untranslated")
    index = _ProgramIndex(program, graph)

    def graph_of(rank: int) -> Graph:
        return _RankWriter(index, rank).write(
            individualise(graph if isinstance(graph, Graph) else graph[rank], rank)
        )

    if isinstance(graph, Graph):
        return RankGraphs(range(graph.ranks) if every_rank else graph.rank_ids, graph_of)
    return RankGraphs(graph, graph_of)


def _export_jobs(together: Together, translation: Translation) -> Together:
    together.refuse_own("placement")
    jobs = []
    for job, ranks in zip(together.jobs, together.job_ranks, strict=True):
        with located(job.name):
            own = translation
            if job.algorithm is not None:
                labelled = translation_of_label(job.algorithm, translation.grid)
                own = replace(translation, choices=labelled.choices, policies=labelled.policies)
            if view := translation.view:
                own = own.seeing(lambda: view().of(np.array(ranks)))  # noqa: B023 (used at once)
            jobs.append(job._replace(graph=export(job.graph, own, every_rank=True), algorithm=None))
    return Together(jobs)


def _without_resources(graphs: Mapping[int, Graph]) -> Mapping[int, Graph]:
    if not any(map(resource_names, graphs.values())):
        return graphs
    warn(
        "ParaGraph's run time cannot give a device or a process group to whatever is ready, so the translated "
        "graphs fix an order of work, which may be slower. The flit and flow engines need no translated graphs"
    )
    return with_fixed_order(graphs)


def _check_bonds(composite: Graph) -> None:
    """A composite can do without them, but a rank's graph cannot."""
    for each in composite.entry.walk():
        if each.opcode in ir.PROTOCOL_OPCODES and not each.bonded_id:
            raise InputError(
                f"instruction {each.name!r} (id {each.id}): to be translated, "
                f"a {each.opcode} must name its other half in bonded_instruction_id"
            )


def _is_open(instruction: Instruction) -> bool:
    return instruction.opcode in _EXPANDABLE and not instruction.is_expanded


class _ProgramIndex:
    """The program's nodes and edges by rank, and the tags of its messages."""

    def __init__(self, program: Program, graph: Graph | Mapping[int, Graph]) -> None:
        self.program = program
        self._nodes = _ByRank(program.rank, program.ranks)
        self._edges = _ByRank(program.rank[program.after], program.ranks)
        self.tag = np.zeros(len(program), np.int64)
        place = _post_order(graph) if isinstance(graph, Graph) else None
        sends = [self._in_post_order(rank, place or _post_order(graph[rank])) for rank in self._senders()]  # type: ignore[index]
        self._number(np.concatenate([*sends, np.empty(0, np.int64)]))

    def nodes_by_instruction(self, rank: int) -> dict[int, list[int]]:
        nodes, found = self._nodes[rank], defaultdict(list)
        for node, origin in zip(nodes.tolist(), self.program.origin[nodes].tolist(), strict=True):
            if origin >= 0:
                found[self.program.origins[origin].id].append(node)
        return found

    def kinds(self, rank: int) -> dict[int, int]:
        """As plain integers, which compare with a Kind far faster than NumPy's do."""
        nodes = self._nodes[rank]
        return dict(zip(nodes.tolist(), self.program.kind[nodes].tolist(), strict=True))

    def predecessors(self, rank: int) -> dict[int, list[int]]:
        edges, found = self._edges[rank], defaultdict(list)
        for before, after in zip(
            self.program.before[edges].tolist(), self.program.after[edges].tolist(), strict=True
        ):
            found[after].append(before)
        return found

    def _senders(self) -> list[int]:
        return np.unique(self.program.rank[self.program.kind == Kind.SEND]).tolist()

    def _in_post_order(self, rank: int, place: dict[int, int]) -> IntArray:
        nodes = self._nodes[rank]
        sends = nodes[self.program.kind[nodes] == Kind.SEND]
        places = [place[self.program.origins[origin].id] for origin in self.program.origin[sends].tolist()]
        return sends[np.argsort(places, kind="stable")]

    def _number(self, sends: IntArray) -> None:
        """Each pair of ranks counts from 1. A receive that nothing matches comes after the pair's sends."""
        program = self.program
        (unmatched,) = np.nonzero((program.kind == Kind.RECV) & (program.partner < 0))
        source = np.concatenate([program.rank[sends], program.peer[unmatched]]).astype(np.int64)
        destination = np.concatenate([program.peer[sends], program.rank[unmatched]])
        self.tag[np.concatenate([sends, unmatched])] = occurrence(source << 32 | destination) + 1
        matched = sends[program.partner[sends] >= 0]
        self.tag[program.partner[matched]] = self.tag[matched]


class _ByRank:
    def __init__(self, rank_of: IntArray, ranks: int) -> None:
        self._order = np.argsort(rank_of, kind="stable")
        self._start = offsets(np.bincount(rank_of, minlength=ranks))

    def __getitem__(self, rank: int) -> IntArray:
        return self._order[self._start[rank] : self._start[rank + 1]]


def _post_order(graph: Graph) -> dict[int, int]:
    return {instruction.id: place for place, instruction in enumerate(graph.entry.walk_post_order())}


class _RankWriter:
    """Gives each communication of one rank's graph its messages, by the push protocol."""

    def __init__(self, index: _ProgramIndex, rank: int) -> None:
        self.program, self.tag = index.program, index.tag
        self.nodes_of = index.nodes_by_instruction(rank)
        self.kind_of = index.kinds(rank)
        self.predecessors = index.predecessors(rank)
        self.build = Builder()
        self.made: list[Instruction] = []  # for the communication in hand

    def write(self, graph: Graph) -> Graph:
        instructions = list(graph.entry.walk())
        self.build = Builder(first_id=max(each.id for each in instructions) + 1)
        by_id = {each.id: each for each in instructions}
        for instruction in instructions:
            if instruction.opcode in ("send-start", "recv-done") and not instruction.subroutines:
                instruction.tag = int(self.tag[self.nodes_of[instruction.id][0]])
                by_id.get(instruction.bonded_id, instruction).tag = instruction.tag
            elif _is_open(instruction) and self._is_translated(instruction):
                self._expand(instruction)
        # ParaGraph runs no untranslated collective, and those are matched by an order that this could change.
        if not any(map(_is_open, instructions)):
            release_once(graph.entry, self.build)
        return graph

    def _is_translated(self, instruction: Instruction) -> bool:
        return (
            instruction.opcode not in ir.COLLECTIVE_OPCODES or instruction.opcode in self.program.algorithms
        )

    def _expand(self, parent: Instruction) -> None:
        is_collective = parent.opcode in ir.COLLECTIVE_OPCODES
        name = f"{parent.name}_{self.program.algorithms[parent.opcode] if is_collective else 'push'}"
        self.made = []
        if parent.subroutines and not is_collective:
            self._add(f"{name}_first", "call", [], subroutines=parent.subroutines)
        first, nodes = list(self.made), self.nodes_of[parent.id]
        receive_of = self._exchanges(nodes)
        ends_of: dict[int, list[Instruction]] = {}  # what the users of a node wait for
        for number, node in enumerate(nodes):
            if node in ends_of:
                continue
            kind, label = self.kind_of[node], f"{name}_{number}"
            waits = {
                each.id: each for before in self.predecessors[node] for each in ends_of.get(before, first)
            }
            after = ends_of[node] = list(waits.values())
            if node in receive_of:
                ends_of[receive_of[node]] = self._exchange(label, node, receive_of[node], after)
                ends_of[node] = ends_of[receive_of[node]][1:]
            elif kind in (Kind.SEND, Kind.RECV):
                ends_of[node] = [self._done(label, node, self._start(label, node, after))]
            elif kind == Kind.REDUCE:
                copy = _scaled(parent.subroutines[0], self.program.parameter[node], f"_{number}", self.build)
                ends_of[node] = [self._add(f"{label}_reduction", "call", after, subroutines=(copy,))]
            elif kind == Kind.JOIN and len(self.predecessors[node]) > 1:
                ends_of[node] = [self._add(f"{label}_join", "null", after)]
        parent.tag = 0
        if self.made:
            parent.subroutines = (self.build.subroutine(name, self.made),)
        else:
            parent.opcode, parent.groups, parent.subroutines = "null", (), ()

    def _exchanges(self, nodes: list[int]) -> dict[int, int]:
        """The receive of each sendrecv, by its send, which has taken the turn of the recv-start."""
        receives = (node for node in nodes if self.kind_of[node] == Kind.RECV)
        return {self.predecessors[node][0]: node for node in receives if not self.program.turns_before[node]}

    def _exchange(self, name: str, send: int, receive: int, after: list[Instruction]) -> list[Instruction]:
        """In ParaGraph's order. Each turn in the queue may wait for a reduction, so the order shows in the time."""
        receiving = self._start(name, receive, after)
        sending = self._start(name, send, [receiving])
        sent = self._done(name, send, sending)
        return [self._done(name, receive, receiving, sending), sent]

    def _start(self, name: str, node: int, after: list[Instruction]) -> Instruction:
        is_send = self.kind_of[node] == Kind.SEND
        verb, size = ("send", float(self.program.bytes[node])) if is_send else ("recv", 0.0)
        tag, groups = int(self.tag[node]), ((int(self.program.peer[node]),),)
        return self._add(f"{name}_{verb}start", f"{verb}-start", after, tag=tag, groups=groups, bytes_in=size)

    def _done(self, name: str, node: int, start: Instruction, *after: Instruction) -> Instruction:
        verb = start.opcode.removesuffix("-start")
        done = self._add(
            f"{name}_{verb}done", f"{verb}-done", [start, *after], tag=start.tag, groups=start.groups
        )
        done.bytes_out = float(self.program.bytes[node]) if verb == "recv" else 0.0
        start.bonded_id, done.bonded_id = done.id, start.id
        return done

    def _add(self, name: str, opcode: str, after: list[Instruction], **fields: Any) -> Instruction:
        self.made.append(self.build.instruction(name, opcode, after, **fields))
        return self.made[-1]


def _scaled(subroutine: Subroutine, share: float, suffix: str, build: Builder) -> Subroutine:
    """A copy with new ids and all costs multiplied by `share`."""
    copies = {
        each.id: build.instruction(
            each.name + suffix, each.opcode, **{cost: getattr(each, cost) * float(share) for cost in ir.COSTS}
        )
        for each in subroutine.instructions
    }
    for each in subroutine.instructions:
        copies[each.id].operand_ids = tuple(copies[operand].id for operand in each.operand_ids)
        copies[each.id].subroutines = tuple(
            _scaled(inner, share, suffix, build) for inner in each.subroutines
        )
    root_id = copies[subroutine.root_id].id
    return replace(
        subroutine, name=subroutine.name + suffix, root_id=root_id, instructions=list(copies.values())
    )
