"""An explanation in a few small tables."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

from parasim.analysis.explain.critical_path import by_instruction
from parasim.engines.overview import jobs_table
from parasim.io.overview import Table, fields
from parasim.io.units import format_size, format_time, significant

if TYPE_CHECKING:
    from parasim.analysis.explain.explanation import Explanation

_ROWS_SHOWN = 8
_PARTS = {
    "compute_s": "compute",
    "input_s": "input",
    "exposed_communication_s": "exposed communication",
    "transfer_s": "  messages on their way",
    "waiting_s": "  waiting for a rank to send",
    "finish_s": "finish",
}


def overview_of(explanation: "Explanation") -> list[Table]:
    finish_s = explanation.result.finish_s
    last = finish_s.argmax()
    parts = [
        (label, *(format_time(time) for time in (times.mean(), times.min(), times.max(), times[last])))
        for name, label in _PARTS.items()
        if (times := explanation.split[name]).any() or name != "input_s"
    ]
    steps = [
        (
            row["instruction"],
            row["activity"],
            row["steps"],
            format_time(row["total_s"]),
            f"{row['share']:.1%}",
        )
        for row in by_instruction(explanation.path)
    ]
    links = [(load.link, load.carried, f"{load.utilisation:.1%}") for load in explanation.links if load.bytes]
    shared = [
        (link, ", ".join(f"{row['job']}: {format_size(significant(row['bytes'], 4))}" for row in rows))
        for link, rows in groupby(explanation.meetings, lambda row: row["link"])
    ]
    return [
        fields({"point": explanation.title, "finish": f"{format_time(finish_s[last])} (rank {last})"}),
        _first_of(("time of a rank", "mean", "least", "most", f"rank {last}"), parts),
        _first_of(("critical path", "activity", "steps", "time", "share"), steps),
        _first_of(("busiest links", "carried", "in use"), links),
        jobs_table(explanation.result.jobs),
        _first_of(("links on which jobs met", "carried"), shared),
    ]


def _first_of(header: tuple[str, ...], rows: list[Any]) -> Table:
    rest = f"and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
    return Table(header, rows[:_ROWS_SHOWN], rest)
