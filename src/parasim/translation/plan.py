"""The Plan: a translation before it is multiplied out.

It holds the ranks' skeletons, with a gap for each collective, and each distinct schedule once, in which rings,
pipelines and exchanges are compact forms. So it grows with the ranks, and not with their square. It gives a Program
in two ways:

- `expand` writes out every message, for the engines that follow each, and for the export.
- `compact` keeps each form as an activity: a few nodes for each member, and a row in `Program.activities`.
  `translation.activities` describes both.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.collectives.algorithms.in_network import SEGMENTS
from parasim.collectives.forms import Shape
from parasim.errors import InputError, located
from parasim.translation.activities import Activities, attach
from parasim.translation.claims import Claims
from parasim.translation.compact import can_stay_compact, lower_compact, nodes_of_compact
from parasim.translation.expansion import Expansion, Piece
from parasim.translation.in_network import add_handovers
from parasim.translation.library_sends import LibrarySends
from parasim.translation.messages import Messages
from parasim.translation.program import Origin, Program, ProgramBuilder, check_node_count
from parasim.translation.schedules import add_schedule, lower_schedule, nodes_of_joins, nodes_of_messages

# Some seconds on the rate engine at the most. A pipeline gets more, as its filling is the hardest to foresee.
FEW_MESSAGES = {Shape.RING: 50_000, Shape.EXCHANGE: 50_000, Shape.PIPELINE: 1_000_000}
_WAY_OUT = "The rate engine takes rings, pipelines and exchanges without writing out their messages: use `engine: rate`"


class Site(NamedTuple):
    """A collective's gap on each rank, in arrays indexed by rank."""

    enter: IntArray
    exit: IntArray
    origin: IntArray
    outsiders: IntArray  # the ranks that have the gap, but are in none of its groups


class Plan:
    """`lower.make_plan` fills it. The fields that a Program has too mean the same."""

    def __init__(self, for_export: bool) -> None:
        self.for_export = for_export
        self.skeletons = ProgramBuilder()
        self.entries: IntArray = np.empty(0, np.int32)
        self.exits: IntArray = np.empty(0, np.int32)
        self.collectives: list[tuple[Expansion, Callable[[], Site]]] = []
        self.messages = Messages()
        self.library_sends: LibrarySends | None = None
        self.claims = Claims()
        self.origins: list[Origin] = []
        self.algorithms: dict[str, str] = {}
        self.cores = 1
        self.system_seen: str | None = None

    @property
    def ranks(self) -> int:
        return len(self.entries)

    def can_expand(self) -> bool:
        return self._fits(kept=set())

    def expand(self) -> Program:
        try:
            self._check_size(kept=set())
        except InputError as error:
            if self.for_export or not self._fits(self._compact_pieces()):
                raise
            raise InputError(f"{error}. {_WAY_OUT}") from None
        return self._program(kept=set())

    def compact(self, only_if_large: bool = False) -> Program:
        """`only_if_large` writes out a few messages all the same, since an activity only approximates them.

        A library's forms always stay: its small buffers do make all members wait for the slowest.
        """
        kept = self._compact_pieces()
        if only_if_large and self._are_few(plain := {piece for piece in kept if not piece.schedule.protocol}):
            kept = kept - plain if self._fits(kept - plain) else kept
        self._check_size(kept)
        return self._program(kept)

    def _are_few(self, pieces: set[Piece]) -> bool:
        """Whether their forms stand for few messages, in all executions."""
        share = {
            piece: sum(form.messages / FEW_MESSAGES[form.pattern.shape] for form in piece.schedule.forms)
            for piece in pieces
        }
        total = 0.0
        for expansion, site in self.collectives:
            for piece in expansion.groups_of.keys() & pieces:
                groups = expansion.groups_of[piece]
                total += share[piece] * len(groups) * self.origins[site().origin[groups[0][0]]].executions
                if total > 1:
                    return False
        return True

    def _copies(self) -> Counter[Piece]:
        copies: Counter[Piece] = Counter()
        for expansion, _ in self.collectives:
            for piece, groups in expansion.groups_of.items():
                copies[piece] += len(groups)
        return copies

    def _compact_pieces(self) -> set[Piece]:
        return {piece for piece in self._copies() if can_stay_compact(piece.schedule, piece.reduction)}

    def _fits(self, kept: set[Piece]) -> bool:
        try:
            self._check_size(kept)
        except InputError:
            return False
        return True

    def _check_size(self, kept: set[Piece]) -> None:
        """From counts, before the program takes any memory. The pieces in `kept` stay compact."""
        copies = self._copies()
        nodes = sum(2 * len(group) for expansion, _ in self.collectives for _, group in expansion.in_network)
        for piece, count in copies.items():
            if piece in kept:
                nodes += count * nodes_of_compact(piece.schedule, piece.reduction)
                continue
            with located(piece.place):
                piece.schedule.check_can_be_written_out()
            nodes += count * nodes_of_messages(piece.schedule.entries, piece.reduction)
        check_node_count(self.skeletons.size + nodes)
        if self.skeletons.size + 2 * nodes > limits.MAX_PROGRAM_NODES:  # else the joins cannot matter
            nodes += sum(copies[piece] * nodes_of_joins(piece.schedule) for piece in copies.keys() - kept)
            check_node_count(self.skeletons.size + nodes)

    def _program(self, kept: set[Piece]) -> Program:
        filling = _Filling(self.skeletons.fork(), kept, self._copies())
        for expansion, site in self.collectives:
            with located(f"instruction {expansion.instruction.name!r}"):
                filling.fill(expansion, site())
        program = filling.builder.finish(self.entries, self.exits)
        program.origins, program.algorithms = self.origins, self.algorithms
        program.cores, program.system_seen = self.cores, self.system_seen
        self.messages.connect(program)
        if self.library_sends:
            self.library_sends.charge(program)
        self.claims.connect(program)
        attach(program, filling.activities)
        if any(origin.executions > 1 for origin in program.origins):
            limits.check_limit(
                "executions of instructions", program.executions().sum(), limits.MAX_EXECUTIONS
            )
        return program


class _Filling:
    """Fills the gaps in `builder`, and lowers each piece once."""

    def __init__(self, builder: ProgramBuilder, kept: set[Piece], copies: Counter[Piece]) -> None:
        self.builder, self._kept, self._copies = builder, kept, copies
        self.activities: list[Activities] = []
        self._lowered: dict[Piece, Program] = {}
        self._count = 0  # of activities
        self._originals: dict[tuple[Piece, bytes], tuple[int, Activities]] = {}  # with the first's number

    def fill(self, expansion: Expansion, site: Site) -> None:
        builder = self.builder
        for choice, group in expansion.in_network:
            ranks, segments = np.array(group), choice.options.get("segments", SEGMENTS)
            size = expansion.instruction.bytes_out
            sends, receives = add_handovers(builder, ranks, site.origin[ranks], size, segments)
            builder.link(site.enter[ranks], sends)
            builder.link(receives, site.exit[ranks])
        for piece, groups in expansion.groups_of.items():
            ranks = np.array(groups, np.int32)
            entries, exits = self._add(piece, ranks, site.origin[ranks])
            builder.link(site.enter[ranks], entries)
            builder.link(exits, site.exit[ranks])
        builder.link(site.enter[site.outsiders], site.exit[site.outsiders])

    def _add(self, piece: Piece, ranks: IntArray, origins: IntArray) -> tuple[IntArray, IntArray]:
        """A copy for each row of `ranks`. Returns their entries and exits."""
        if self._copies[piece] == 1 and piece not in self._kept:  # in place, which spares its memory
            mark = self.builder.mark()
            ends = add_schedule(self.builder, piece.schedule, piece.reduction)
            self.builder.assign(mark, ranks[0], origins[0])
            return ends
        lowered = self._lower(piece)
        copies = self.builder.stamp(lowered, ranks, origin=origins.take(lowered.rank, axis=1))
        if piece in self._kept:
            self._add_activities(piece, ranks, copies.first_nodes)
        return copies.entries, copies.exits

    def _add_activities(self, piece: Piece, ranks: IntArray, first_nodes: IntArray) -> None:
        own, key = self._lowered[piece].activities, (piece, ranks.tobytes())
        if key in self._originals:
            first, originals = self._originals[key]
            table = originals.copied(np.add.outer(first_nodes, own.send).ravel(), self._count - first)
        else:
            table = own.stamped(first_nodes, ranks)
            self._originals[key] = self._count, table
        self.activities.append(table)
        self._count += len(table.shape)

    def _lower(self, piece: Piece) -> Program:
        if piece not in self._lowered:
            lower = lower_compact if piece in self._kept else lower_schedule
            self._lowered[piece] = lower(piece.schedule, piece.reduction)
        return self._lowered[piece]
