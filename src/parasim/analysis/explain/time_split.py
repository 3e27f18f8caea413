"""Where each rank's time went."""

import numpy as np

from parasim.analysis.explain.executions import Executions
from parasim.arrays import FloatArray, IntArray
from parasim.engines.result import Result
from parasim.translation.program import Kind
from parasim.translation.together import START

_Spans = tuple[IntArray, IntArray, IntArray]  # ranks, starts and ends


def time_split(result: Result, executions: Executions) -> dict[str, FloatArray]:
    """By rank. `transfer_s` and `waiting_s` are the two parts of the result's exposed communication."""
    exposed_s = result.exposed_communication_s
    transfer_s = np.minimum(_idle_in_transfer_s(executions), exposed_s)
    waiting_s = exposed_s - transfer_s
    waiting_s[waiting_s < 1e-14 * result.finish_s] = 0.0  # what rounding leaves
    return {
        "finish_s": result.finish_s,
        "compute_s": result.compute_s,
        "input_s": result.input_s,
        "exposed_communication_s": exposed_s,
        "transfer_s": transfer_s,
        "waiting_s": waiting_s,
    }


def _idle_in_transfer_s(run: Executions) -> FloatArray:
    """How long no core was busy while a message for which the rank waited was on its way."""

    def own_work(chosen: np.ndarray) -> _Spans:
        return run.rank[chosen], run.started[chosen], run.acted[chosen]

    (receives,) = np.nonzero(run.kind == Kind.RECV)
    since = np.maximum(run.started[receives], run.departed[run.awaited_send[receives]])
    flights = run.rank[receives], since, run.acted[receives]
    is_busy = run.holds if run.has_network else run.holds & (run.kind <= Kind.REDUCE)
    sending = own_work(run.holds & ~is_busy & (run.kind == Kind.SEND))  # the analytic engine's transmitter
    busy = own_work(is_busy)
    is_start = np.array([origin.opcode == START for origin in run.program.origins] + [False])
    launches = own_work((run.kind == Kind.JOIN) & (run.acted > run.started) & ~is_start[run.origin])
    units = _covered([busy, flights, sending, launches], run.program.ranks)
    units -= _covered([busy], run.program.ranks)
    return np.maximum(units[: run.ranks], 0) / run.trace.units_per_second


def _covered(spans: list[_Spans], ranks: int) -> FloatArray:
    """For each rank, the time that lies in at least one of its spans."""
    rank, start, end = map(np.concatenate, zip(*spans, strict=True))
    rank, time, change = np.tile(rank, 2), np.concatenate([start, end]), np.repeat([1, -1], len(rank))
    order = np.lexsort([time, rank])
    is_open = np.cumsum(change[order])[:-1] > 0
    return np.bincount(rank[order][:-1], np.diff(time[order]) * is_open, ranks).astype(np.float64)
