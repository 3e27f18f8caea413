"""SuperSim's built-in `stencil` application, as a graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from parasim.errors import InputError, unknown
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group, Instruction
from parasim.graph.validate import validate
from parasim.io.units import parse_time, whole_number
from parasim.workloads.generators.halo_matrix import HaloMatrix
from parasim.workloads.generators.supersim_random import draws, shuffle

SEND_ORDERS = ("ascending", "descending", "random")
PLACEMENTS = ("linear", "random")

_Message = tuple[Group, float]  # [source, destination], bytes


def native_stencil(
    halo: HaloMatrix,
    *,
    bytes_per_flit: int,
    iterations: int = 1,
    compute_s: float | str = 1e-6,
    collective_flits: int = 1,
    send_order: str = "ascending",
    placement: str = "linear",
    seed: int = 1,
    earlier_draws: int = 0,
    step_s: float | str = 0.0,
) -> Graph:
    """`iterations` times: compute, exchange the messages of `halo`, then a dissemination without reduction.

    `bytes_per_flit` must be that of the system on which the graph will run. `collective_flits` 0 leaves out
    the dissemination. `seed` fixes a random `send_order` and `placement`, which are SuperSim's own if its network
    takes `earlier_draws` random numbers. `step_s` passes before each phase: in SuperSim, one unit of time.
    """
    _check(halo, send_order, placement)
    bytes_per_flit = whole_number("bytes_per_flit", bytes_per_flit)
    collective_bytes = float(whole_number("collective_flits", collective_flits, least=0) * bytes_per_flit)
    iterations = whole_number("iterations", iterations)
    numbers = draws(
        whole_number("seed", seed, least=0), whole_number("earlier_draws", earlier_draws, least=0)
    )
    rank_of = _ranks_of_processes(len(halo), placement, numbers)
    outboxes = [
        [
            ((rank_of[source], rank_of[to]), float(row[to] * bytes_per_flit))
            for to in _ordered(row, send_order, numbers)
        ]
        for source, row in enumerate(halo)
    ]

    step_s = parse_time(step_s, "step_s")
    build = Builder()
    steps: list[Instruction] = []

    def begin(phase: str) -> list[Instruction]:
        """Returns what the phase waits for."""
        if step_s:
            steps.append(build.instruction(f"to_{phase}", "delay", steps[-1:], seconds=step_s))
        return steps[-1:]

    compute_s = parse_time(compute_s, "compute_s")
    steps.append(build.instruction("compute", "delay", begin("compute"), seconds=compute_s))
    if messages := _exchange(build, outboxes):
        exchange = build.subroutine("exchange", messages)
        steps.append(build.instruction("exchange", "call", begin("exchange"), subroutines=(exchange,)))
    if collective_bytes:
        steps.extend(_dissemination(build, rank_of, collective_bytes, *begin("collective")))
    return _in_loop(build, steps, iterations)


def _ranks_of_processes(count: int, placement: str, numbers: Iterator[int]) -> list[int]:
    """A process is a row of the matrix."""
    process_of = list(range(count))
    if placement == "random":
        shuffle(process_of, numbers)
    return sorted(range(count), key=process_of.__getitem__)


def _in_loop(build: Builder, steps: list[Instruction], iterations: int) -> Graph:
    body = build.subroutine("loop_body", steps, count=iterations)
    condition = build.subroutine(
        "loop_cond", [build.instruction("loop_condition", "delay")], count=iterations
    )
    loop = build.instruction("loop", "while", subroutines=(body, condition))
    graph = Graph("native_stencil", build.subroutine("main", [loop]))
    validate(graph)
    return graph


def _check(halo: HaloMatrix, send_order: str, placement: str) -> None:
    if send_order not in SEND_ORDERS:
        raise unknown("send order", send_order, SEND_ORDERS)
    if placement not in PLACEMENTS:
        raise unknown("placement", placement, PLACEMENTS)
    for process, row in enumerate(halo):
        if process in row:
            raise InputError(f"in the halo matrix rank {process} sends to itself; the diagonal must be 0")


def _ordered(destinations: Iterable[int], send_order: str, numbers: Iterator[int]) -> list[int]:
    ordered = sorted(destinations, reverse=send_order == "descending")
    if send_order == "random":
        shuffle(ordered, numbers)
    return ordered


def _exchange(build: Builder, outboxes: Iterable[Iterable[_Message]]) -> list[Instruction]:
    """All sends, each rank's in its own order, and then all receives. None waits for another."""
    # An instruction has one size and one group a rank, so it holds the ranks' k-th messages of a size.
    sends: dict[tuple[int, float], list[Group]] = defaultdict(list)
    receives: dict[tuple[int, float], list[Group]] = defaultdict(list)
    received: dict[tuple[int, float], int] = defaultdict(int)
    for outbox in outboxes:
        for turn, (pair, size) in enumerate(outbox):
            sends[turn, size].append(pair)
            receives[received[pair[1], size], size].append(pair)
            received[pair[1], size] += 1
    return [
        build.instruction(f"send_{turn}_{size:.0f}B", "send", bytes_in=size, groups=tuple(pairs))
        for (turn, size), pairs in sorted(sends.items())
    ] + [
        build.instruction(f"recv_{turn}_{size:.0f}B", "recv", bytes_out=size, groups=tuple(pairs))
        for (turn, size), pairs in sorted(receives.items())
    ]


def _dissemination(build: Builder, rank_of: list[int], size: float, after: Instruction) -> list[Instruction]:
    """Round k sends 2**k processes ahead, where ParaGraph's `dissemination` sends as far back."""
    count = len(rank_of)
    rounds = []
    for k in range((count - 1).bit_length()):
        groups = tuple((rank_of[p - 2**k], rank_of[p], rank_of[(p + 2**k) % count]) for p in range(count))
        after = build.instruction(
            f"round_{k}", "sendrecv", [after], bytes_in=size, bytes_out=size, groups=groups
        )
        rounds.append(after)
    return rounds
