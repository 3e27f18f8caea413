import math

import pytest

import parasim
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.graph.validate import validate


def named(graph, name):
    return next(each for each in graph.entry.walk() if each.name == name)


@pytest.mark.parametrize(
    ("name", "changes", "complaint"),
    [
        ("sum", {"opcode": "dealy"}, "Did you mean 'delay'"),
        ("sum", {"id": 2}, "same id"),
        ("sum", {"seconds": -1.0}, "seconds must be"),
        ("allreduce", {"bytes_out": math.nan}, "bytes_out must be"),
        ("sum", {"operand_ids": (2,)}, "operand 2 is not in the same subroutine"),
        ("sum", {"groups": ((0,),)}, "cannot have communication groups"),
        ("allreduce", {"groups": ((0, 1), (1, 2))}, "rank 1 is listed 2 times"),
        ("allreduce", {"groups": ((0, -1),)}, "0 or more"),
        ("allreduce", {"opcode": "send", "groups": ((1, 1),)}, "its own peer"),
        ("allreduce", {"opcode": "sendrecv", "groups": ((0, 1),)}, "from, self, to"),
        ("allreduce_loop", {"subroutines": ()}, "two subroutines"),
        ("allreduce_loop", {"opcode": "conditional"}, "must sum to 1"),
        ("compute_payload", {"operand_ids": (3,)}, "cycle: 'compute_payload' -> 'allreduce'"),
    ],
)
def test_a_broken_rule_is_named(name, changes, complaint):
    graph = parasim.workloads.allreduce(4, 1024)
    instruction = named(graph, name)
    for field, value in changes.items():
        setattr(instruction, field, value)
    with pytest.raises(parasim.InputError, match=complaint):
        validate(graph)


def test_post_order_visits_operands_in_listed_order_and_strays_just_before_the_root():
    build = Builder()
    a, b, stray = (build.instruction(name, "delay") for name in ("a", "b", "stray"))
    root = build.instruction("root", "null", [b, a])
    entry = build.subroutine("main", [a, b, root])
    entry.instructions.insert(0, stray)
    validate(Graph("graph", entry))
    assert [each.name for each in entry.post_order()] == ["b", "a", "stray", "root"]
