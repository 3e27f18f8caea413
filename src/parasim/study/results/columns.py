"""The columns of results.csv. A plot is checked against them before anything runs, so a new one needs a line here."""

import re
from collections.abc import Iterable, Mapping

from parasim import limits
from parasim.graph.facts import STEP_PARTS
from parasim.io.units import parse_rate

# Under which a workload runs on a system, whatever its algorithm.
CONDITION_COLUMNS = ("processor", "overrides", "faults", "engine_asked")
# With the seed, these tell the runs of a study apart.
POINT_COLUMNS = ("workload", "system", "ranks", "bytes", *CONDITION_COLUMNS, "algorithm")
# Of each job of `together`. The table has job1, job1_time_s and so on. In a plot, `job` makes a point of each job.
JOB_MEASURES = {
    "job_time_s": "The job's time",
    "job_alone_s": "The job's time alone",
    "job_slowdown": "The job's slowdown",
    "job_tokens_per_s": "The job's tokens a second",
}
NUMBERED_JOBS = [f"job{number}" for number in range(1, limits.MAX_JOBS + 1)]
NUMBERED_MEASURES = {
    column.replace("job", job): heading.replace("The job", f"Job {number}")
    for number, job in enumerate(NUMBERED_JOBS, start=1)
    for column, heading in JOB_MEASURES.items()
}
# A system's bill, and what it comes to.
COSTS = {
    "devices": "Devices",
    "switches": "Switches",
    "ports": "Switch ports in use",
    "nics": "NICs",
    "copper_links": "Copper links",
    "optical_links": "Optical links",
    "cost": "Cost",
    "power_w": "Power",
}
CHEAPEST_WITHIN = 0.05  # of the best time, unless the study says otherwise
TEXT_COLUMNS = (
    "prices_note",
    *("job", *NUMBERED_JOBS),
    *("workload", "system", "algorithm", "engine", "processor", "overrides", "system_family"),
    *("engine_asked", "sweeps", "workload_name", "system_name", "options", "faults"),
    *("algorithms_used", "warnings", "collective", "bound_by", "trace", "fits", "plan_used"),
)
# What an axis calls each number that a run gives. The end of a column's name tells its unit.
MEASURES = {
    "time_s": "Finish time",  # by which a point is judged. `points_of` adds it
    "finish_mean_s": "Mean finish time",
    "finish_std_s": "Deviation of finish times",
    "finish_min_s": "First rank's finish time",
    "finish_max_s": "Last rank's finish time",
    "compute_mean_s": "Mean compute time",
    "input_mean_s": "Mean wait for input",
    "sent_mean_bytes": "Mean data sent by a rank",
    "collective_ranks": "Ranks in the collective",
    "collective_bytes": "Size of the collective",
    "collective_s": "Time of the collective",
    "algbw_gb_per_s": "Algorithm bandwidth",
    "busbw_gb_per_s": "Bus bandwidth",
    "bound_s": "Bound on the time",
    "bound_share": "Share of the bound",
    "program_compute_s": "The program's compute time",
    "traced_ranks": "Traced ranks",
    "traced_compute_s": "Traced compute time",
    "traced_communication_s": "Traced communication time",
    "roofline_compute_s": "Roofline compute time",
    "latency_s": "Mean packet latency",
    "latency_cycles": "Mean packet latency in cycles",
    "injected_rate": "Injected load",
    "delivered_rate": "Delivered load",
    "saturated": "Share of runs that saturated",
    "step_s": "Step time",
    "tokens_per_s": "Tokens a second",
    "mfu": "Model FLOPs utilisation",
    "memory_bytes": "Memory of the fullest rank",
    **STEP_PARTS,
    **COSTS,
    **JOB_MEASURES,
    **NUMBERED_MEASURES,
}
# The table's own names, then those that `points_of` and plots add. No option's column takes one of them.
TAKEN = frozenset(
    (
        *(*POINT_COLUMNS, *TEXT_COLUMNS, *MEASURES),
        *("seed", "format_version", "error", "over_ranks", "made_on"),
        *("least_s", "most_s", "std_s", "seeds", "by_last_rank", "is_correct", "is_checked"),
        *("algorithm_asked", "algorithm_ran", "system_title", "system_label", "workload_label"),
        *("low", "high", "lacks", "baseline", "is_baseline", "step_part", "step_split"),
    )
)


RATE_UNITS = {"gb_per_s": "GB/s", "gbit_per_s": "Gb/s"}
_RATE_OPTIONS = {"nic": "gbit_per_s", "scale_up": "gb_per_s", "nccl_channel_rate": "gb_per_s"}  # of a cluster


def in_unit_of(column: str, rate: float | str) -> float:
    """A rate such as `50 GB/s`, for a column that has one of the `RATE_UNITS`."""
    return float(f"{parse_rate(rate) / parse_rate(f'1 {RATE_UNITS[unit_of(column)]}'):.15g}")


def unit_of(column: str) -> str:
    """As the end of the name tells it: `s`, `bytes`, `share`, a rate such as `gb_per_s`, or nothing."""
    if column.endswith(("face_size", "edge_size", "corner_size", "allreduce_size")):
        return "bytes"
    if column in ("mfu", "random_links", "random_switches", "random_nics", "random_ranks", "jitter"):
        return "share"
    if rate := _RATE_OPTIONS.get(re.sub(r"^(system|overrides)_", "", column)):
        return rate
    found = re.search(r"(?:^|_)((?:gb_|gib_|gbit_)?per_s|s|bytes|share)$", column)
    return found[1] if found else ""


def options_text(lists: Mapping[str, str]) -> str:
    """A cell of the column `options`, from each option's column to the list whose entry has the option."""
    return "; ".join(f"{owner}: {column}" for column, owner in lists.items())


def options_in(cells: Iterable[str]) -> dict[str, str]:
    """The reverse, for all rows of a table together."""
    parts = (part.partition(": ") for cell in dict.fromkeys(cells) for part in cell.split("; ") if part)
    return {column: owner for owner, _, column in parts}
