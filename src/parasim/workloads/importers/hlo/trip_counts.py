"""How often loops run: as the compiler states it, or by following their counters."""

import re
from dataclasses import dataclass

from parasim.workloads.importers.hlo.module import Computation, Module, Op
from parasim.workloads.importers.hlo.syntax import integers

_STATED = re.compile(r'"known_trip_count"\s*:\s*\{\s*(?:"n"\s*:\s*"?(\d+))?')
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,20}")
_KEEPING_VALUE = frozenset({"copy", "convert", "bitcast", "reshape", "opt-barrier", "copy-done"})
_MIRRORED = {"GT": "LT", "GE": "LE"}


@dataclass(frozen=True)
class _Slot:
    """What a member of a loop's state held when the iteration began, plus a constant."""

    index: int
    offset: int = 0


@dataclass(frozen=True)
class _Comparison:
    direction: str
    left: "_Value"
    right: "_Value"


# What is known of a value before the program runs. A list holds comparisons that must all be true.
_Value = int | _Slot | list[_Comparison] | tuple["_Value", ...] | None


def stated_trip_count(loop: Op) -> int | None:
    stated = _STATED.search(loop.backend_config)
    return integers(stated[1] or "0")[0] if stated else None  # JSON leaves a zero out


class LoopFacts:
    """Of every loop that the entry reaches, found by following whole numbers through tuples, calls and additions."""

    def __init__(self, module: Module) -> None:
        self.counts: dict[Op, int | None] = {}  # None where no counter with a constant step gives it
        self.is_invariant: dict[Op, list[bool]] = {}  # for each member of a loop's state
        self.evaluate(module.entry, (), counting=True)

    def evaluate(self, computation: Computation, arguments: tuple[_Value, ...], counting: bool) -> _Value:
        """The computation's result. With `counting`, the loops in it are counted on the way."""
        values: dict[Op, _Value] = {}
        for op in computation.ops:
            operands = tuple(values[operand] for operand in op.operands)
            with op.blamed():
                if op.opcode == "parameter":
                    values[op] = _member(arguments, int(op.literal))
                elif op.callees:
                    values[op] = self.call(op, operands, counting)
                else:
                    values[op] = _apply(op, operands)
        return values[computation.root]

    def call(self, op: Op, operands: tuple[_Value, ...], counting: bool) -> _Value:
        if op.action == "while":
            return self.loop(op, operands[0], counting)
        if op.action == "conditional":
            for index, branch in enumerate(op.callees):
                self.evaluate(branch, (_member(operands, index + 1),), counting)
        elif op.action in ("call", "fusion", "async"):
            result = self.evaluate(op.callees[0], operands, counting)
            return result if op.action == op.opcode else None
        return None

    def loop(self, loop: Op, start: _Value, counting: bool) -> _Value:
        """The members of the state that the loop leaves as they were."""
        slots: list[_Value] = [_Slot(index) for index in range(len(loop.shape.members) or 1)]
        if loop not in self.is_invariant:
            self.is_invariant[loop] = [step == 0 for step in self.steps(loop, slots)]
        starts = _members(loop, start)
        kept = [value if same else None for value, same in zip(starts, self.is_invariant[loop], strict=True)]
        if counting:
            count = stated_trip_count(loop)
            if count is None:  # a bound or a step may travel in the state
                state = [
                    value if isinstance(value, int) else slot for value, slot in zip(kept, slots, strict=True)
                ]
                count = self.count(loop, state, starts)
            # A computation that is called twice has one count only if both calls agree on it.
            self.counts[loop] = count if self.counts.get(loop, count) == count else None
            for callee in loop.callees:
                self.evaluate(callee, (_state(loop, kept),), counting)
        return _state(loop, kept)

    def steps(self, loop: Op, state: list[_Value]) -> list[int | None]:
        """By how much an iteration changes each member of the state, where that is a constant."""
        after = self.evaluate(loop.callees[0], (_state(loop, state),), counting=False)
        return [
            value.offset if isinstance(value, _Slot) and value.index == index else None
            for index, value in enumerate(_members(loop, after))
        ]

    def count(self, loop: Op, state: list[_Value], starts: list[_Value]) -> int | None:
        steps = self.steps(loop, state)

        def progression(value: _Value) -> tuple[int, int] | None:
            if isinstance(value, _Slot):
                start, step = starts[value.index], steps[value.index]
                return (start + value.offset, step) if isinstance(start, int) and step is not None else None
            return (value, 0) if isinstance(value, int) else None

        condition = self.evaluate(loop.callees[1], (_state(loop, state),), counting=False)
        if not isinstance(condition, list):
            return None
        counts = []
        for comparison in condition:
            left, right = progression(comparison.left), progression(comparison.right)
            if left is None or right is None:
                return None
            counts.append(_iterations(comparison.direction, right[0] - left[0], left[1] - right[1]))
        return min((count for count in counts if count is not None), default=None)


def _iterations(direction: str, gap: int, closing: int) -> int | None:
    """How long `left <direction> right` holds, if right is `gap` ahead and left gains `closing` each time."""
    if direction in _MIRRORED:
        direction, gap, closing = _MIRRORED[direction], -gap, -closing
    if direction in ("LT", "LE"):
        gap += direction == "LE"
        return 0 if gap <= 0 else -(-gap // closing) if closing > 0 else None
    if direction == "NE":
        return 0 if gap == 0 else gap // closing if gap * closing > 0 and gap % closing == 0 else None
    return 0 if gap else 1 if closing else None


def _members(loop: Op, state: _Value) -> list[_Value]:
    return [_member(state, index) for index in range(len(loop.shape.members))] or [state]


def _state(loop: Op, members: list[_Value]) -> _Value:
    return tuple(members) if loop.shape.is_tuple else members[0]


def _member(value: _Value, index: int) -> _Value:
    return value[index] if isinstance(value, tuple) and index < len(value) else None


def _apply(op: Op, operands: tuple[_Value, ...]) -> _Value:
    is_integer = op.shape.dtype[0] in "su" and op.shape.elements == 1
    match op.opcode, operands:
        case "tuple", _:
            return operands
        case "get-tuple-element", (value,):
            return _member(value, op.integers("index")[0])
        case "constant", _ if is_integer and _WHOLE_NUMBER.fullmatch(op.literal):
            return int(op.literal)
        case "copy-start", (value,):
            return value
        case opcode, (value,) if opcode in _KEEPING_VALUE and (is_integer or opcode != "convert"):
            return value
        case "compare", (left, right):
            return [_Comparison(op.attributes["direction"], left, right)]
        case "and", (list(left), list(right)) if len(left + right) < 100:
            return left + right
        case "add", (int(amount), value) | (value, int(amount)):
            return _shifted(value, amount)
        case "subtract", (value, int(amount)):
            return _shifted(value, -amount)
    return None


def _shifted(value: _Value, amount: int) -> _Value:
    if isinstance(value, _Slot):
        return _Slot(value.index, value.offset + amount)
    return value + amount if isinstance(value, int) else None
