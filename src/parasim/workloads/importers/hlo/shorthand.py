"""Filling in what HLO text may leave unsaid: an op's shape, and the operands and result of a start."""

from parasim.errors import InputError
from parasim.workloads.importers.hlo.costs import ELEMENTWISE, TRANSCENDENTAL
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.shapes import Shape, parse_shape, tuple_of

_LIKE_FIRST_OPERAND = (ELEMENTWISE | TRANSCENDENTAL | {"copy", "while", "opt-barrier", "add-dependency"}) - {
    *("bitcast-convert", "convert", "stochastic-convert"),
    *("complex", "imag", "real", "rng", "rng-bit-generator"),
}


def implied_shape(op: Op) -> Shape:
    """Modules written by hand leave out shapes that follow from the operands."""
    shapes = [operand.shape for operand in op.operands]
    try:
        match op.opcode:
            case "tuple":
                return tuple_of(shapes)
            case "after-all" | "send-done":
                return parse_shape("token[]")
            case "partition-id" | "replica-id":
                return parse_shape("u32[]")
            case "get-tuple-element":
                return shapes[0].members[op.integers("index")[0]]
            case "call" | "conditional" | "fusion":
                return op.callees[0].root.shape
            case "compare" | "is-finite":
                return parse_shape(f"pred{list(shapes[0].dims)}")
            case "select" | "clamp":
                return shapes[1]
            case opcode if opcode in _LIKE_FIRST_OPERAND:
                return shapes[0]
    except LookupError:
        pass
    raise InputError(f"{op.name} needs its shape, as in `{op.name} = f32[8] {op.opcode}(...)`")


def bind_late(ops: list[Op]) -> None:
    """An update may bring operands that its start lacks, and then the work starts there. A done may be the
    first to give the result's shape."""
    start_of: dict[Op, Op] = {}
    for op in ops:
        if op.opcode.endswith("-start"):
            start_of[op] = op
        elif op.is_follow_up and op.operands and (start := start_of.get(op.operands[0])):
            if op.opcode.endswith("-update") and len(op.operands) > 1:
                _move_start(start, op)
                start = op
            start_of[op] = start
            members = start.shape.members
            if op.opcode.endswith("-done") and members[1:2] == (tuple_of([]),):
                start.shape = tuple_of([members[0], op.shape, *members[2:]])


def _move_start(start: Op, update: Op) -> None:
    update.name, start.name = start.name, update.name
    update.opcode, update.attributes, update.callees = start.opcode, start.attributes, start.callees
    update.operands = start.operands + update.operands[1:]
    start.opcode, start.attributes, start.callees = "after-all", {}, ()
