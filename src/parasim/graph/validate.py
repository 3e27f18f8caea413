"""The rules that a graph must keep."""

import math
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.graph import ir
from parasim.graph.ir import Graph, Group, Instruction, Subroutine
from parasim.graph.pair_sizes import PairSizes

_SUBROUTINES_ALLOWED = defaultdict(
    lambda: (0, 1, "at most one subroutine"),
    {
        "delay": (0, 0, "no subroutine"),
        "while": (2, 2, "two subroutines, the body and then the condition"),
        "conditional": (2, limits.MAX_INSTRUCTIONS, "at least two subroutines"),
        "call": (1, limits.MAX_INSTRUCTIONS, "at least one subroutine"),
    },
)


def validate(graph: Graph) -> None:
    """Raise InputError for the first broken rule, naming the instruction or subroutine."""
    limits.check_limit("ranks", graph.processor_id + 1, limits.MAX_RANKS)
    _Validator(graph).check_subroutine(graph.entry, owner="call", depth=1)


class _Validator:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.ids: set[int] = set()
        self.sound_groups: set[tuple[str, tuple[Group, ...]]] = set()

    def check_subroutine(self, subroutine: Subroutine, owner: str, depth: int) -> None:
        limits.check_limit("levels of nested subroutines", depth, limits.MAX_NESTING)
        limits.check_limit("instructions", len(self.ids), limits.MAX_INSTRUCTIONS)
        siblings = {instruction.id: instruction for instruction in subroutine.instructions}
        for instruction in subroutine.instructions:
            try:
                self.check_instruction(instruction, siblings)
            except InputError as error:
                raise InputError(f"instruction {instruction.name!r} (id {instruction.id}): {error}") from None
            for inner in instruction.subroutines:
                self.check_subroutine(inner, instruction.opcode, depth + 1)
        if mistake := _subroutine_mistake(subroutine, siblings, owner):
            raise InputError(f"subroutine {subroutine.name!r}: {mistake}")

    def check_instruction(self, instruction: Instruction, siblings: dict[int, Instruction]) -> None:
        opcode = instruction.opcode
        if opcode not in ir.OPCODES:
            raise unknown("opcode", opcode, sorted(ir.OPCODES))
        if instruction.id < 1:
            raise InputError("ids start at 1")
        if instruction.id in self.ids:
            raise InputError("another instruction has the same id")
        self.ids.add(instruction.id)
        for cost in ir.COSTS:
            if not 0 <= getattr(instruction, cost) < math.inf:
                raise InputError(f"{cost} must be finite and 0 or more, not {getattr(instruction, cost)}")
        for operand in instruction.operand_ids:
            if operand not in siblings:
                raise InputError(f"its operand {operand} is not in the same subroutine")
        if instruction.bonded_id and instruction.bonded_id not in siblings:
            raise InputError(f"its bonded instruction {instruction.bonded_id} is not in the same subroutine")
        least, most, wording = _SUBROUTINES_ALLOWED[opcode]
        if not least <= len(instruction.subroutines) <= most:
            raise InputError(f"a {opcode} takes {wording}, but it has {len(instruction.subroutines)}")
        if opcode == "conditional":
            self.check_branches(instruction)
        if opcode in ir.COMMUNICATION_OPCODES:
            self.check_communication(instruction)
        elif instruction.groups:
            raise InputError(f"a {opcode} cannot have communication groups")

    def check_branches(self, conditional: Instruction) -> None:
        total = sum(branch.probability for branch in conditional.subroutines)
        if not total > 0 or (self.graph.is_composite and abs(total - 1) > 1e-6):
            raise InputError(f"the probabilities of its branches must sum to 1, not {total:g}")

    def check_communication(self, instruction: Instruction) -> None:
        limits.check_limit("bytes", max(instruction.bytes_in, instruction.bytes_out), limits.MAX_BYTES)
        if not self.graph.is_composite and instruction.opcode in ir.PROTOCOL_OPCODES:  # noqa: SIM102
            if not instruction.bonded_id:
                raise InputError(f"a {instruction.opcode} must be bonded to its other half")
        if pair_sizes := PairSizes.of(instruction):
            pair_sizes.check_fits(instruction.opcode, instruction.groups)
        key = (instruction.opcode, instruction.groups)
        if key in self.sound_groups:
            return
        for group in instruction.groups:
            if not group or min(group) < 0:
                raise InputError(f"the group {list(group)} must hold ranks, each 0 or more")
            limits.check_limit("ranks", max(group) + 1, limits.MAX_RANKS)
        if self.graph.is_composite:
            _check_composite_groups(instruction)
        else:
            _check_own_group(instruction, self.graph.processor_id)
        self.sound_groups.add(key)


def _check_composite_groups(instruction: Instruction) -> None:
    if instruction.opcode not in ir.COLLECTIVE_OPCODES:
        roles = ["from", "self", "to"] if instruction.opcode == "sendrecv" else ["source", "destination"]
        for group in instruction.groups:
            if len(group) != len(roles):
                raise InputError(f"each group must be [{', '.join(roles)}], not {list(group)}")
            if group.count(instruction.owners(group)[0]) > 1:
                raise InputError(f"in the group {list(group)} a rank is its own peer")
    owned = Counter(rank for group in instruction.groups for rank in instruction.owners(group))
    for rank, times in owned.items():
        if times > 1:
            raise InputError(f"rank {rank} is listed {times} times in its groups; once is the most")


def _check_own_group(instruction: Instruction, rank: int) -> None:
    if len(instruction.groups) != 1:
        raise InputError(
            f"in the graph of rank {rank} it needs exactly one group, not {len(instruction.groups)}"
            " (a graph for all ranks has processor_id -1)"
        )
    (group,) = instruction.groups
    if instruction.opcode in ir.COLLECTIVE_OPCODES:
        if rank not in group or len(set(group)) < len(group):
            raise InputError(f"its group must list each member once, rank {rank} among them")
        return
    peers = 2 if instruction.opcode == "sendrecv" else 1
    if len(group) != peers or rank in group:
        raise InputError(f"its group must be {peers} rank(s) other than {rank}, not {list(group)}")


def _subroutine_mistake(subroutine: Subroutine, by_id: dict[int, Instruction], owner: str) -> str | None:
    if subroutine.root_id not in by_id:
        return f"its root {subroutine.root_id} is not one of its instructions"
    if owner == "conditional" and not 0 <= subroutine.probability <= 1:
        return f"execution_probability must be from 0 to 1, not {subroutine.probability}"
    if owner != "conditional" and subroutine.probability != 1:
        return f"execution_probability must be 1 outside a conditional, not {subroutine.probability}"
    if owner == "while" and subroutine.count < 1:
        return f"execution_count must be 1 or more, not {subroutine.count}"
    if owner != "while" and subroutine.count != 1:
        return f"execution_count must be 1 outside a while, not {subroutine.count}"
    if cycle := _dependency_cycle(by_id):
        return "dependency cycle: " + " -> ".join(repr(by_id[member].name) for member in cycle[:12])
    if any(subroutine.root_id in instruction.operand_ids for instruction in by_id.values()):
        return f"its root {by_id[subroutine.root_id].name!r} must not be an operand"
    return None


def _dependency_cycle(by_id: dict[int, Instruction]) -> list[int]:
    if all(operand < each.id for each in by_id.values() for operand in each.operand_ids):
        return []  # the usual case, and far quicker to see
    try:
        TopologicalSorter({each.id: each.operand_ids for each in by_id.values()}).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
