"""Graphs around one collective."""

from collections.abc import Hashable, Iterable

from numpy.typing import ArrayLike

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Subroutine
from parasim.graph.pair_sizes import parse_collective_size
from parasim.graph.validate import validate
from parasim.io.units import parse_size, parse_time, whole_number


def allreduce(
    ranks: int,
    size: float | str,
    delay_s: float | str = 1e-6,
    reduction_s: float | str = 0.0,
    loops: int = 1,
    overlap: bool = False,
    *,
    element_bytes: int = 4,
) -> Graph:
    """ParaGraph's all-reduce benchmark: `loops` times, compute for `delay_s` and all-reduce `size` bytes.

    `reduction_s` is the time to combine two full vectors. With `overlap` the all-reduce does not wait for the
    computation. `element_bytes` only sets the reduction's operation count.
    """
    ranks, loops = whole_number("ranks", ranks), whole_number("loops", loops)
    limits.check_limit("ranks", ranks, limits.MAX_RANKS)
    if not isinstance(overlap, Hashable) or overlap not in (True, False):
        raise InputError(f"overlap must be True or False, not {overlap!r}")
    size = parse_size(size)
    elements = size / whole_number("element_bytes", element_bytes)

    # The order of these lines gives the instructions the ids that ParaGraph's generator gives them.
    build = Builder()
    loop = build.instruction("allreduce_loop", "while")
    compute = build.instruction("compute_payload", "delay", seconds=parse_time(delay_s, "delay_s"))
    exchange = build.instruction(
        "allreduce", "all-reduce", [] if overlap else [compute], bytes_out=size, groups=(tuple(range(ranks)),)
    )
    inputs = [build.instruction(name, "delay", bytes_out=size) for name in ("op1", "op2")]
    total = build.instruction("sum", "delay", inputs, ops=elements)
    total.seconds = parse_time(reduction_s, "reduction_s")
    exchange.subroutines = (build.subroutine("reduction_subroutine", [*inputs, total]),)
    both = build.instruction("body_root", "null", [compute, exchange])
    condition = build.instruction("conditional", "delay", ops=1.0)
    loop.subroutines = (
        build.subroutine("body_subroutine", [compute, exchange, both], count=loops),
        build.subroutine("cond_subroutine", [condition], count=loops),
    )
    root = build.instruction("root", "null", [loop])
    return _checked(Graph("allreduce_generator", build.subroutine("main", [loop, root])))


def collective(
    opcode: str,
    groups: Iterable[Iterable[int]],
    size: float | str | ArrayLike = 0,
    reduction_s: float | str = 0.0,
) -> Graph:
    """One collective, run by each of `groups` at once.

    `size` is the full vector, also for all-gather and reduce-scatter. `reduction_s` is the time to combine
    two full vectors, and counts only for a collective that reduces. A root is its group's first member.
    For an all-to-all, `size` may be a matrix: the bytes that each member (a row) sends to each (a column).
    """
    if not isinstance(opcode, str) or opcode not in ir.COLLECTIVE_OPCODES:
        raise unknown("collective", opcode, sorted(ir.COLLECTIVE_OPCODES))
    try:
        members = tuple(tuple(whole_number("a rank", rank, least=0) for rank in group) for group in groups)
    except TypeError:
        members = ()
    if not members:
        raise InputError(f"groups must be lists of ranks, such as [[0, 1], [2, 3]], not {groups!r}")
    reduction_s = parse_time(reduction_s, "reduction_s")

    build = Builder()
    whole, pair_sizes = parse_collective_size(size)
    instruction = build.instruction(opcode, opcode, bytes_out=whole, groups=members)
    if pair_sizes:
        instruction.subroutines = (pair_sizes.subroutine(build),)
    elif opcode in ir.REDUCING_OPCODES:
        instruction.subroutines = (reduction_subroutine(build, reduction_s),)
    return _checked(Graph(opcode, build.subroutine("main", [instruction])))


def reduction_subroutine(build: Builder, seconds: float) -> Subroutine:
    """What a reducing collective holds: the work of combining two full vectors."""
    return build.subroutine("reduction_subroutine", [build.instruction("sum", "delay", seconds=seconds)])


def _checked(graph: Graph) -> Graph:
    validate(graph)
    return graph
