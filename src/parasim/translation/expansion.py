"""Filling a collective's gap with the messages of its algorithm."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.collectives.algorithm import Choice
from parasim.collectives.algorithms.in_network import IN_NETWORK, SEGMENTS
from parasim.collectives.schedule import Schedule
from parasim.collectives.system_view import Viewer
from parasim.errors import located
from parasim.graph.ir import Group, Instruction
from parasim.graph.pair_sizes import PairSizes
from parasim.translation.config import Translation
from parasim.translation.in_network import add_handovers
from parasim.translation.program import Program, ProgramBuilder, check_node_count
from parasim.translation.reduction import Reduction, reduction_of
from parasim.translation.schedules import lower_schedule, nodes_of_joins, nodes_of_messages


class Site(NamedTuple):
    """A collective's gap on each rank, in arrays indexed by rank."""

    enter: IntArray
    exit: IntArray
    origin: IntArray


@dataclass(eq=False)
class _Piece:
    """What the groups with one schedule share. It is counted first, and lowered when it is needed."""

    content: Schedule | Program
    reduction: Reduction
    nodes: int  # without joins
    copies: int = 0

    def program(self) -> Program:
        if isinstance(self.content, Schedule):
            self.content = lower_schedule(self.content, self.reduction)
        return self.content


@dataclass
class Expansion:
    """A collective with the algorithm of each group chosen."""

    instruction: Instruction
    in_network: list[tuple[Choice, Group]] = field(default_factory=list)
    groups_of: dict[_Piece, list[Group]] = field(default_factory=dict)


class Expander:
    """Expands collectives into `builder`, and builds each distinct schedule once.

    All are planned before any is expanded, so that too large a program is refused before it takes memory.
    """

    def __init__(self, builder: ProgramBuilder, translation: Translation, for_export: bool) -> None:
        self.viewer = Viewer(translation.view)
        self.builder, self.choose, self.for_export = builder, translation.chooser(self.viewer), for_export
        self._names: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._pieces: dict[Hashable, _Piece] = {}
        self._planned_nodes = 0

    @property
    def algorithms(self) -> dict[str, str]:
        return {opcode: ", ".join(names) for opcode, names in self._names.items()}

    def plan(self, collectives: Iterable[tuple[Instruction, Sequence[Group]]]) -> list[Expansion]:
        expansions = [self._planned(instruction, groups) for instruction, groups in collectives]
        joins_matter = self.builder.size + 2 * self._planned_nodes > limits.MAX_PROGRAM_NODES
        for piece in self._pieces.values() if joins_matter else ():
            if isinstance(piece.content, Schedule):
                self._count(piece.copies * nodes_of_joins(piece.content))
        return expansions

    def _planned(self, instruction: Instruction, groups: Sequence[Group]) -> Expansion:
        expansion = Expansion(instruction)
        with located(f"instruction {instruction.name!r}"):
            reduction, pair_sizes = reduction_of(instruction, self.for_export), PairSizes.of(instruction)
            for group in groups:
                choice = self.choose(instruction.opcode, group, instruction.bytes_out, pair_sizes)
                if choice is None:
                    continue
                self._names[instruction.opcode][choice.name] = None
                if choice.algorithm.name == IN_NETWORK and len(group) > 1 and not self.for_export:
                    expansion.in_network.append((choice, group))
                    self._count(2 * len(group))
                else:
                    piece = self._piece(choice, instruction, group, reduction, pair_sizes)
                    expansion.groups_of.setdefault(piece, []).append(group)
                    piece.copies += 1
                    self._count(piece.nodes)
        return expansion

    def _count(self, nodes: int) -> None:
        self._planned_nodes += nodes
        check_node_count(self.builder.size + self._planned_nodes)

    def expand(self, expansion: Expansion, site: Site) -> None:
        with located(f"instruction {expansion.instruction.name!r}"):
            for choice, group in expansion.in_network:
                self._hand_over(choice, expansion.instruction, np.array(group), site)
            for shared, alike in expansion.groups_of.items():
                piece, ranks = shared.program(), np.array(alike, np.int32)
                copies = self.builder.stamp(piece, ranks, origin=site.origin[ranks].take(piece.rank, axis=1))
                self.builder.link(site.enter[ranks], copies.entries)
                self.builder.link(copies.exits, site.exit[ranks])

    def _hand_over(self, choice: Choice, instruction: Instruction, ranks: IntArray, site: Site) -> None:
        size, segments = instruction.bytes_out, choice.options.get("segments", SEGMENTS)
        sends, receives = add_handovers(self.builder, ranks, site.origin[ranks], size, segments)
        self.builder.link(site.enter[ranks], sends)
        self.builder.link(receives, site.exit[ranks])

    def _piece(
        self,
        choice: Choice,
        instruction: Instruction,
        group: Group,
        reduction: Reduction,
        pair_sizes: PairSizes | None,
    ) -> _Piece:
        key = (choice, instruction.opcode, instruction.bytes_out, reduction, pair_sizes)
        piece = self._pieces.get((key, len(group))) or self._pieces.get((key, group))
        if piece is None:
            schedule = choice.schedule(
                instruction.opcode, group, instruction.bytes_out, self.viewer, pair_sizes
            )
            piece = _Piece(schedule, reduction, nodes_of_messages(schedule, reduction))
            self._pieces[key, group if schedule.uses_ranks else len(group)] = piece
        return piece
