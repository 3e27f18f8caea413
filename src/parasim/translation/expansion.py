"""Filling a collective's gap with the messages of its algorithm."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.collectives.algorithm import Choice
from parasim.collectives.in_network import IN_NETWORK, SEGMENTS
from parasim.errors import located
from parasim.graph.ir import Group, Instruction
from parasim.translation.config import Translation
from parasim.translation.in_network import add_handovers
from parasim.translation.program import Program, ProgramBuilder
from parasim.translation.reduction import Reduction, reduction_of
from parasim.translation.schedules import lower_schedule


class Site(NamedTuple):
    """A collective's gap on each rank, in arrays indexed by rank."""

    enter: IntArray
    exit: IntArray
    origin: IntArray


class Expander:
    """Expands collectives into `builder`, and builds each distinct schedule once."""

    def __init__(self, builder: ProgramBuilder, translation: Translation, for_export: bool) -> None:
        self.builder, self.choose, self.for_export = builder, translation.chooser(), for_export
        self._names: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._pieces: dict[Hashable, Program] = {}

    @property
    def algorithms(self) -> dict[str, str]:
        return {opcode: ", ".join(names) for opcode, names in self._names.items()}

    def expand(self, instruction: Instruction, groups: Sequence[Group], site: Site) -> None:
        groups_of: defaultdict[Program, list[Group]] = defaultdict(list)
        with located(f"instruction {instruction.name!r}"):
            reduction = reduction_of(instruction, self.for_export)
            for group in groups:
                choice = self.choose(instruction.opcode, group, instruction.bytes_out)
                if choice is None:
                    continue
                self._names[instruction.opcode][choice.name] = None
                if choice.algorithm.name == IN_NETWORK and len(group) > 1 and not self.for_export:
                    self._hand_over(choice, instruction, np.array(group), site)
                else:
                    groups_of[self._piece(choice, instruction, group, reduction)].append(group)
            for piece, alike in groups_of.items():
                ranks = np.array(alike, np.int32)
                copies = self.builder.stamp(piece, ranks, origin=site.origin[ranks].take(piece.rank, axis=1))
                self.builder.link(site.enter[ranks], copies.entries)
                self.builder.link(copies.exits, site.exit[ranks])

    def _hand_over(self, choice: Choice, instruction: Instruction, ranks: IntArray, site: Site) -> None:
        size, segments = instruction.bytes_out, choice.options.get("segments", SEGMENTS)
        sends, receives = add_handovers(self.builder, ranks, site.origin[ranks], size, segments)
        self.builder.link(site.enter[ranks], sends)
        self.builder.link(receives, site.exit[ranks])

    def _piece(self, choice: Choice, instruction: Instruction, group: Group, reduction: Reduction) -> Program:
        key = (choice, instruction.opcode, instruction.bytes_out, reduction)
        piece = self._pieces.get((key, len(group))) or self._pieces.get((key, group))
        if piece is None:
            schedule = choice.schedule(instruction.opcode, group, instruction.bytes_out)
            piece = lower_schedule(schedule, reduction)
            self._pieces[key, group if schedule.uses_ranks else len(group)] = piece
        return piece
