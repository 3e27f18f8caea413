"""The memory traffic of a fusion: only what crosses its boundary."""

from collections import defaultdict

from parasim.workloads.importers.hlo.module import Computation, Op
from parasim.workloads.importers.hlo.shapes import Shape

_IMMEDIATE_ELEMENTS = 8  # a constant up to this size is part of the code

_Users = dict[Op, list[Op]]


def fusion_bytes(fused: Computation) -> int:
    users: _Users = defaultdict(list)
    for op in fused.ops:
        for operand in dict.fromkeys(op.operands):
            users[operand].append(op)
    size = _written(fused.root)
    for op in fused.ops:
        if op.opcode == "parameter":
            size += _read(op, op.shape, users)
        elif op.opcode == "constant" and op.shape.elements > _IMMEDIATE_ELEMENTS:
            size += op.shape.size_bytes
    return size


def _written(output: Op) -> int:
    if output.opcode == "tuple" and all(not each.shape.is_tuple for each in output.operands):
        return sum(map(_written, output.operands))
    if output.opcode == "dynamic-update-slice":  # in place
        return output.operands[1].shape.size_bytes
    return output.shape.size_bytes


def _read(value: Op, shape: Shape, users: _Users) -> int:
    if shape.is_tuple:
        members = [user for user in users[value] if user.opcode == "get-tuple-element"]
        return sum(_read(member, member.shape, users) for member in members)
    size, is_read_whole = 0, False
    for user in users[value]:
        is_first_operand = user.operands[0] is value
        if user.opcode in ("slice", "dynamic-slice") and is_first_operand:
            size += user.shape.size_bytes
        elif user.opcode == "dynamic-update-slice" and is_first_operand:
            continue
        elif user.opcode in ("broadcast", "reshape"):
            size += shape.size_bytes
        else:
            is_read_whole = True  # once for all such users
    return size + is_read_whole * shape.size_bytes
