"""A table of measurements, from a real machine or from a study's results.csv."""

import re
from pathlib import Path
from statistics import fmean

from parasim.collectives.policy import ANY_SYSTEM, known_opcode, single_label
from parasim.errors import InputError, located, warn
from parasim.io.tables import Row, read_table
from parasim.io.units import parse_size, whole_number
from parasim.report.what_ran import is_wrong, what_ran
from parasim.search.tuning.curves import Curves
from parasim.study.results.columns import CONDITION_COLUMNS

_TIMES = ["finish_max_s", "time_s", "time_ms", "time_us", "time", "seconds", "latency_us", "latency"]
# Repeats must agree in these.
_CONDITIONS = ("system", "workload", *CONDITION_COLUMNS)
_COLUMNS = {
    "algorithm": ["algorithm", "algo"],
    "bytes": ["bytes", "size_bytes", "size", "size (B)", "message size"],
    "ranks": ["ranks", "nranks", "processes"],
}
_OPTIONAL = {
    "collective": ["collective", "opcode"],
    "members": ["collective_ranks"],
    "family": ["system_family"],
    **{key: [key] for key in (*_CONDITIONS, "algorithms_used", "warnings")},
}


def read_measurements(path: str, metric: str | None, higher_is_better: bool) -> dict[str, list[Curves]]:
    """By opcode. Repeats of a point are averaged."""
    columns = _COLUMNS | {"value": [metric] if metric else _TIMES} | _OPTIONAL
    curves: dict[tuple[str, str, int], Curves] = {}
    first_rows: dict[Curves, Row] = {}
    values: dict[tuple[Curves, str, float], list[float]] = {}
    wrong: set[tuple[Curves, str]] = set()
    for row in read_table(Path(path).expanduser(), columns, _OPTIONAL):
        size, count, value = _size(row), _members(row), row.number("value")
        with located(f"{path}, line {row.line}"):
            opcode = _opcode(row)
            algorithm = single_label(what_ran(row.text("algorithm"), row.text("algorithms_used")))
            ranks = whole_number("ranks", count)
        system = row.text("system") or ANY_SYSTEM
        family = row.text("family") or system
        own = curves.setdefault((opcode, family, ranks), Curves(family, system, ranks))
        first = first_rows.setdefault(own, row)
        if differing := [key for key in _CONDITIONS if row.text(key) != first.text(key)]:
            raise row.error(
                differing[0], f"it differs from line {first.line}, and a policy is for one setting"
            )
        values.setdefault((own, algorithm, size), []).append(value)
        if is_wrong(row.text("algorithms_used"), row.text("warnings")):
            wrong.add((own, algorithm))
    for (own, algorithm, size), repeats in values.items():
        if (own, algorithm) not in wrong:
            own.add(algorithm, size, fmean(repeats), higher_is_better)
    if names := sorted({algorithm for _, algorithm in wrong}):
        warn(f"{path}: rows of {', '.join(names)} are left out, as they gave a wrong result")
    by_opcode: dict[str, list[Curves]] = {}
    for (opcode, _, _), own in curves.items():
        by_opcode.setdefault(opcode, []).append(own)
    return by_opcode


def _opcode(row: Row) -> str:
    """In a study's results a barrier, or a collective in a loop, is named only by its workload."""
    if not row.cells.keys() & {"collective", "workload"}:
        return "all-reduce"
    if not (name := row.text("collective") or row.text("workload")):
        raise InputError("the row names no collective")
    return known_opcode(re.sub(r" \w+=.*", "", name))


def _members(row: Row) -> float:
    """The size of the group. In a study's results, `ranks` is that of the system."""
    stated = re.search(r" group_size=(\d+)", row.text("workload"))
    return row.number("members", int(stated[1]) if stated else row.number("ranks"))


def _size(row: Row) -> float:
    if not row.text("bytes").lower().endswith("b"):
        return row.number("bytes")
    with row.blamed("bytes"):
        return parse_size(row.text("bytes"))
