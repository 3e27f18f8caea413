"""The sets of figures that a study can ask for with `figures`.

A new set is a line in FIGURE_SETS, and a module of that name in its folder with a function `draw(table, output)`.
"""

from dataclasses import dataclass, replace

from parasim.errors import InputError, unknown

_PLOTS = "sweep"  # the set that draws a study's `plots`, or the default one
FORMATS = ("png", "pdf")
_COMPARISON = ("comparison.csv", "comparison_summary.csv")


@dataclass(frozen=True)
class FigureSet:
    name: str
    numbers: tuple[str, ...]  # of the figures that `draw` saves
    tables: tuple[str, ...] = ()  # the other files that it writes
    caveat: str = ""  # what a reader of its agreement with the paper must know

    @property
    def module(self) -> str:
        folder = "paper" if self.name.startswith("section") else "figures"
        return f"parasim.report.{folder}.{'plots' if self.name == _PLOTS else self.name}"

    @property
    def rule(self) -> str:
        """The name of the workflow's rule. A rule's files are fixed, so each number of plots has its own."""
        count = len(self.numbers)
        return f"plot_{self.name}" + (f"_{count}" if self.name == _PLOTS and count > 1 else "")

    @property
    def files(self) -> list[str]:
        figures = [f"figure{number}.{extension}" for number in self.numbers for extension in FORMATS]
        return [*figures, "figures.csv", *self.tables]


FIGURE_SETS = (
    FigureSet(_PLOTS, ("1",)),
    FigureSet("collectives", ("1",), ("collectives.txt", "results-summary.jsonl")),
    FigureSet("speed_up", ("1",)),
    FigureSet(
        "section4_1",
        ("5", "7", "8"),
        _COMPARISON,
        "The paper's mesh schedules lose bytes, so its values are set against ours that end in -published.",
    ),
    FigureSet(
        "section4_2",
        ("9", "10", "11", "12"),
        _COMPARISON,
        "In the config that comes with ParaSim, the ports and the cost of a reduction are assumptions, and the rows "
        "of NMT's profile were chosen from the paper's figure 11, so its match with that bar proves nothing.",
    ),
    FigureSet("section4_3", ("1",), ("table.csv",)),
    FigureSet("section4_4", ("13", "14"), ("table.csv",)),
)


def find_figure_set(name: str | None, plots: int = 0) -> FigureSet:
    """`plots` is how many of them the study gives."""
    by_name = {figure_set.name: figure_set for figure_set in FIGURE_SETS}
    if (name := name or _PLOTS) not in by_name:
        raise unknown("set of figures", name, by_name)
    if plots and name != _PLOTS:
        raise InputError(
            f"`plots` and `figures: {name}` both say what to draw. Remove one, or make two studies"
        )
    return replace(by_name[name], numbers=tuple(map(str, range(1, plots + 1)))) if plots else by_name[name]
