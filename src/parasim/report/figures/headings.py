"""What axes and captions call a column."""

from parasim.io.wording import listed
from parasim.study.config.plots import STEP_SPLIT, Plot
from parasim.study.results.columns import MEASURES

_HEADINGS = MEASURES | {
    name: name.capitalize()
    for name in ("ranks", "workload", "system", "algorithm", "processor", "seed", "job")
}
_HEADINGS |= {"bytes": "Message size", "engine_asked": "Engine", "system_label": "System", "sweeps": "Sweep"}
_HEADINGS |= {
    "faults": "Faults",
    "random_links": "Share of faulty links",
    "random_switches": "Share of faulty switches",
}
_HEADINGS |= {"random_nics": "Share of faulty NICs", "random_ranks": "Share of slow ranks"}
_HEADINGS[STEP_SPLIT] = "The parts of a step"


def heading_of(column: str) -> str:
    """An option goes by the name that the config gives it."""
    return _HEADINGS.get(column, column)


def caption_of(plot: Plot) -> str:
    x, *others = (heading_of(column).lower() if column in _HEADINGS else column for column in plot.roles)
    ratio = ", as a multiple of the baseline's," * bool(plot.baseline_values)
    return f"{heading_of(plot.y)}{ratio} against {x}{', by ' * bool(others)}{listed(others, len(others))}."
