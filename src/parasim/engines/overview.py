"""A result in a few small tables."""

from typing import Any

from parasim.engines.result import CollectiveTime, JobResult, Result
from parasim.graph.facts import STEP_PARTS
from parasim.io.overview import Table, fields
from parasim.io.units import format_size, format_time

_COLLECTIVES_SHOWN = 10


def about(result: Result) -> dict[str, Any]:
    return {
        "system": result.system,
        "ranks": len(result.finish_s),
        "engine": result.engine,
        "seed": result.seed,
    }


def overview_of(result: Result) -> list[Table]:
    if result.traffic and not result.traffic.is_background:
        return [fields(about(result) | _traffic(result))]
    finish, stall_s = result.finish_s, result.input_s.mean()
    times = {
        "finish": f"{format_time(finish.max())} (rank {finish.argmax()}); "
        f"mean {format_time(finish.mean())}, earliest {format_time(finish.min())}",
        "computation": f"{format_time(result.compute_s.mean())} a rank on average",
        **({"input": f"{format_time(stall_s)} a rank on average"} if stall_s else {}),
        "exposed communication": f"{format_time(result.exposed_communication_s.mean())} a rank on average",
        "sent": f"{format_size(result.bytes_sent.mean())} a rank on average",
    }
    return [
        fields(about(result) | result.algorithms | times | _traffic(result)),
        *_step(result),
        jobs_table(result.jobs),
        _collectives(result.collectives or []),
    ]


def jobs_table(jobs: list[JobResult]) -> Table:
    rows = [
        (
            job.name,
            f"{job.ranks[0]}-{job.ranks[-1]}",
            *map(format_time, (job.start_s, job.time_s, job.alone_s)),
            f"{job.slowdown:.3f}",
            f"{job.tokens_per_s:,.0f} tokens a second" + ", but does not fit" * (not job.fits)
            if job.step_s
            else "",
        )
        for job in jobs
    ]
    return Table(("job", "ranks", "start", "time", "alone", "slowdown", ""), rows)


def _traffic(result: Result) -> dict[str, str]:
    lines = {}
    for number, each in enumerate(result.traffic.applications if result.traffic else ()):
        text = f"{each.injected_rate:.3g} injected, {each.delivered_rate:.3g} delivered"
        if each.latency_s is not None:
            text += f"; mean packet latency {format_time(each.latency_s)} ({each.latency_cycles:.1f} cycles)"
        background = number + each.is_background
        lines[f"background {background}" if background else "load"] = text + "; saturated" * each.saturated
    return lines


def _step(result: Result) -> list[Table]:
    if result.step_s is None or result.memory_bytes is None:
        return []
    whole = {
        "step": format_time(result.step_s),
        "tokens a second": f"{result.tokens_per_s:,.0f}",
        "MFU": f"{result.mfu:.1%}",
        "memory": f"{result.memory_bytes / 1e9:,.1f} GB on the fullest rank"
        + ", which does not fit" * (not result.fits),
    }
    parts = [
        (STEP_PARTS[part], format_time(seconds), f"{seconds / result.step_s:.1%}")
        for part, seconds in (result.step_split or {}).items()
        if seconds
    ]
    return [fields(whole), Table((f"The step of rank {result.step_split_rank}", "time", "share"), parts)]


def _collectives(collectives: list[CollectiveTime]) -> Table:
    longest = sorted(collectives, key=lambda collective: -collective.total_s)[:_COLLECTIVES_SHOWN]
    rows = [
        (each.name, each.opcode, f"{each.executions:g}", format_time(each.mean_s), format_time(each.total_s))
        for each in longest
    ]
    rest = f"and {len(collectives) - len(longest)} shorter ones" if len(collectives) > len(longest) else ""
    return Table(("collective", "opcode", "runs", "each", "in all"), rows, rest, ", which --json lists")
