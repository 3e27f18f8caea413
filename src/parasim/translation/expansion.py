"""Choosing the algorithm of each collective, and building each distinct schedule once."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from parasim.collectives.algorithm import Choice
from parasim.collectives.algorithms.in_network import IN_NETWORK
from parasim.collectives.libraries.nccl.layout import hardware_of
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import Step
from parasim.collectives.system_view import Viewer
from parasim.errors import located
from parasim.graph.ir import Group, Instruction
from parasim.graph.pair_sizes import PairSizes
from parasim.translation.config import Translation
from parasim.translation.library_sends import LibrarySends, paying_origins
from parasim.translation.program import Origin, check_node_count
from parasim.translation.reduction import Reduction, SimpleReduction, reduction_of
from parasim.translation.schedules import nodes_of_messages


@dataclass(eq=False)
class Piece:
    """What the groups with one schedule share."""

    schedule: Schedule
    reduction: Reduction
    place: str  # for messages: its first instruction, and its algorithm
    least_nodes: int = field(init=False)  # of one copy, written out or compact

    def __post_init__(self) -> None:
        steps = (entry for entry in self.schedule.entries if isinstance(entry, Step))
        in_forms = sum(form.members.size for form in self.schedule.forms)
        self.least_nodes = nodes_of_messages(steps, self.reduction) + in_forms


@dataclass
class Expansion:
    """A collective with the algorithm of each group chosen."""

    instruction: Instruction
    in_network: list[tuple[Choice, Group]] = field(default_factory=list)
    groups_of: dict[Piece, list[Group]] = field(default_factory=dict)


class ExpansionPlanner:
    """Takes the collectives of one graph in their order, and refuses as soon as no program could hold them."""

    def __init__(self, translation: Translation, for_export: bool, stays_compact: bool) -> None:
        self._viewer = Viewer(translation.view)
        self._choose, self._for_export = translation.chooser(self._viewer, stays_compact), for_export
        self._send_library = translation.send_library
        self._names: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._pieces: dict[Hashable, Piece] = {}
        self._layouts: dict[Hashable, Hashable] = {}
        self._least_nodes = 0

    @property
    def algorithms(self) -> dict[str, str]:
        return {opcode: ", ".join(names) for opcode, names in self._names.items()}

    @property
    def system_seen(self) -> str | None:
        return self._viewer.digest() if self._viewer.was_asked else None

    def library_sends(self, origins: list[Origin]) -> LibrarySends | None:
        if not self._send_library or self._for_export or not paying_origins(origins).any():
            return None
        with located(self._send_library.name):
            hardware_of(self._viewer(np.zeros(1, np.int64)))
        return LibrarySends(self._viewer, self._send_library.options.get("channels"))

    def key_of(self, instruction: Instruction) -> Hashable:
        """What two collectives on the same groups must have in common to share an expansion."""
        with located(f"instruction {instruction.name!r}"):
            reduction, pair_sizes = reduction_of(instruction, self._for_export), PairSizes.of(instruction)
        return instruction.opcode, instruction.bytes_out, reduction, pair_sizes

    def plan(self, instruction: Instruction, groups: Sequence[Group], other_nodes: int) -> Expansion:
        """`other_nodes` are the program's nodes outside its collectives."""
        expansion = Expansion(instruction)
        with located(f"instruction {instruction.name!r}"):
            reduction, pair_sizes = reduction_of(instruction, self._for_export), PairSizes.of(instruction)
            for group in groups:
                choice = self._choose(instruction.opcode, group, instruction.bytes_out, pair_sizes)
                if choice is None:
                    continue
                name = choice.name
                if choice.algorithm.name == IN_NETWORK and len(group) > 1 and not self._for_export:
                    expansion.in_network.append((choice, group))
                    self._least_nodes += 2 * len(group)
                else:
                    piece = self._piece(choice, instruction, group, reduction, pair_sizes)
                    expansion.groups_of.setdefault(piece, []).append(group)
                    self._least_nodes += piece.least_nodes
                    name = piece.schedule.chosen or name
                self._names[instruction.opcode][name] = None
                check_node_count(other_nodes + self._least_nodes)
        return expansion

    def _piece(
        self,
        choice: Choice,
        instruction: Instruction,
        group: Group,
        reduction: Reduction,
        pair_sizes: PairSizes | None,
    ) -> Piece:
        opcode, size = instruction.opcode, instruction.bytes_out
        key = (choice, opcode, size, reduction, pair_sizes)
        layout = self._layout(choice, group)
        piece = self._pieces.get((key, len(group))) or self._pieces.get((key, layout))
        if piece is None:
            schedule = choice.schedule(opcode, group, size, self._viewer, pair_sizes)
            if self._for_export:  # ParaGraph's graphs have only payload
                schedule.protocol = None
            reduction = SimpleReduction() if schedule.protocol else reduction
            piece = Piece(schedule, reduction, f"instruction {instruction.name!r}: {choice.name}")
            self._pieces[key, layout if schedule.uses_ranks else len(group)] = piece
        return piece

    def _layout(self, choice: Choice, group: Group) -> Hashable:
        """What two groups must have in common to share a schedule that follows their ranks."""
        if not (layout_key := choice.algorithm.layout_key) or len(group) == 1:
            return group
        if (layout_key, group) not in self._layouts:
            with located(choice.name):
                self._layouts[layout_key, group] = layout_key(self._viewer(np.array(group)))
        return self._layouts[layout_key, group]
