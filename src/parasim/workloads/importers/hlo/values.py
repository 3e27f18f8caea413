"""What is known of a module's values before it runs: small numbers on each rank, and transfers under way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from parasim.workloads.importers.hlo.arithmetic import DTYPES, computed
from parasim.workloads.importers.hlo.module import Computation, Op
from parasim.workloads.importers.hlo.shapes import Shape
from parasim.workloads.importers.hlo.steps import Ranks, Start
from parasim.workloads.importers.hlo.transfers import Devices

_MOST_ELEMENTS = 65_536  # of an array that is followed: a table with an entry a rank fits
_MOST_OVER_RANKS = 2**22
_KEEPING_VALUE = frozenset({"copy", "opt-barrier", "add-dependency", "domain"})


@dataclass(frozen=True, slots=True)
class Unknown:
    cause: Op  # where the knowledge ends; a loop, if the value only changes from one iteration to the next

    def __str__(self) -> str:
        if self.cause.opcode == "constant" and "..." in self.cause.literal:
            return f"the constant {self.cause.name}, whose values the dump leaves out"
        if self.cause.opcode == "while":
            return f"what changes in the loop {self.cause.name}"
        return f"the {self.cause.opcode} {self.cause.name}"


@dataclass(frozen=True, slots=True)
class Pending:
    """The value of an asynchronous op, or a part of it."""

    starts: dict[Start, Ranks]  # with the ranks that hold each, which differ after a branch
    result: "Value"


Value = np.ndarray | Unknown | Pending | tuple["Value", ...]


class Evaluator:
    """Works out ops without control flow. Without `follows_numbers` it follows only tuples and transfers."""

    def __init__(self, devices: Devices, follows_numbers: bool) -> None:
        self._follows_numbers = follows_numbers
        self._sources: dict[Op, Value] = {}
        self._ids = dict(zip(("replica-id", "partition-id"), devices.ids(), strict=True))

    def value(self, op: Op, operands: tuple[Value, ...]) -> Value:
        if op.opcode == "tuple":
            return operands
        if op.opcode == "get-tuple-element":
            return member(operands[0], op.integers("index")[0], op)
        if op.action in _KEEPING_VALUE and operands:
            return operands[0]
        if not self._follows_numbers or not any(map(_is_followed, op.result.arrays())):
            return Unknown(op)
        if op.action in ("fusion", "call") and op.callees:
            return self._result(op.callees[0], operands)
        if op.opcode in self._ids:
            return self._ids[op.opcode]
        if operands:
            return self._number(op, operands)
        if op not in self._sources:
            self._sources[op] = self._number(op, operands)
        return self._sources[op]

    def _result(self, computation: Computation, arguments: tuple[Value, ...]) -> Value:
        values: dict[Op, Value] = {}
        for op in computation.ops:
            if op.opcode == "parameter":
                values[op] = member(arguments, int(op.literal), op)
            else:
                values[op] = self.value(op, tuple(values[operand] for operand in op.operands))
        return values[computation.root]

    def _number(self, op: Op, operands: tuple[Value, ...]) -> Value:
        known = [each for each in operands if isinstance(each, np.ndarray)]
        if len(known) < len(operands):
            settled = _settled(op, operands)
            return _first_cause(operands, op) if settled is None else settled
        if op.result.elements * max(map(len, known), default=1) > _MOST_OVER_RANKS:
            return Unknown(op)
        result = computed(op, known)
        return Unknown(op) if result is None else result


def _is_followed(shape: Shape) -> bool:
    return shape.dtype in DTYPES and shape.elements <= _MOST_ELEMENTS


def _settled(op: Op, operands: tuple[Value, ...]) -> Value | None:
    """The result, if the known operands give it whatever the others are."""
    match op.opcode, operands:
        case "select", (np.ndarray() as choice, if_true, if_false) if choice.all() or not choice.any():
            return if_true if choice.all() else if_false
        case "and" | "or", (np.ndarray() as known, _) | (_, np.ndarray() as known) if known.dtype == bool:
            return known if (known == (op.opcode == "or")).all() else None
    return None


def _first_cause(values: tuple[Value, ...], op: Op) -> Unknown:
    """Data comes before a loop, since following the loop would not help."""
    unknowns = [each for each in values if isinstance(each, Unknown)]
    return min(unknowns, key=lambda each: each.cause.opcode == "while", default=Unknown(op))


def member(value: Value, index: int, op: Op) -> Value:
    if isinstance(value, tuple) and index < len(value):
        return value[index]
    return value if isinstance(value, Unknown | Pending) else Unknown(op)


def on_each_rank(value: Value) -> np.ndarray | None:
    """A scalar, if it is known."""
    return value.ravel() if isinstance(value, np.ndarray) and value.size == len(value) else None


def pending_in(value: Value) -> Iterator[Pending]:
    """A start's tuple may be taken apart and put together again on the way to its done."""
    if isinstance(value, Pending):
        yield value
    elif isinstance(value, tuple):
        for each in value:
            yield from pending_in(each)


def held_starts(*parts: tuple[Value, Ranks | None]) -> dict[Start, Ranks]:
    """The starts in the values, each on the given ranks or on all, with the ranks that hold them."""
    found: dict[Start, Ranks] = {}
    for value, ranks in parts:
        for pending in pending_in(value):
            for start, holders in pending.starts.items():
                if held := holders if ranks is None else holders & ranks:
                    found[start] = held.union(found.get(start, ()))
    return found


def ranks_where(chosen: np.ndarray) -> Ranks:
    return frozenset(np.flatnonzero(chosen).tolist())


def forgotten(value: Value, loop: Op) -> Value:
    """A member of the loop's state, as far as it is known in any iteration."""
    if isinstance(value, tuple):
        return tuple(forgotten(each, loop) for each in value)
    if isinstance(value, Pending):
        return Pending(value.starts, forgotten(value.result, loop))
    return value if isinstance(value, Unknown) else Unknown(loop)


def either(first: Value, second: Value, op: Op, is_first: np.ndarray | None = None) -> Value:
    """The value after two branches. `is_first` says which ranks took the first, if that is known."""
    match first, second:
        case _ if first is second:
            return first
        case tuple(), tuple() if len(first) == len(second):
            return tuple(either(*pair, op, is_first) for pair in zip(first, second, strict=True))
        case np.ndarray(), np.ndarray() if first.shape[1:] == second.shape[1:]:
            if (first == second).all():
                return first
            if is_first is not None and len(is_first) * first[0].size <= _MOST_OVER_RANKS:
                return np.where(is_first.reshape(-1, *[1] * (first.ndim - 1)), first, second)
    if any(pending_in((first, second))):
        sides = (None, None) if is_first is None else (ranks_where(is_first), ranks_where(~is_first))
        return Pending(held_starts((first, sides[0]), (second, sides[1])), Unknown(op))
    return _first_cause((first, second), op)
