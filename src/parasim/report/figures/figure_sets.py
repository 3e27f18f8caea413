"""The sets of figures that a study can ask for with `figures`.

A new set is a line in FIGURE_SETS, and a module of that name in its folder with a function `draw(table, output)`.
"""

from dataclasses import dataclass

from parasim.errors import unknown

FORMATS = ("png", "pdf")
_COMPARISON = ("comparison.csv", "comparison_summary.csv")


@dataclass(frozen=True)
class FigureSet:
    name: str
    numbers: tuple[str, ...]  # of the figures that `draw` saves
    tables: tuple[str, ...] = ()  # the other files that it writes
    caveat: str = ""  # what a reader of its agreement with the paper must know

    @property
    def folder(self) -> str:
        return "paper" if self.name.startswith("section") else "figures"

    @property
    def files(self) -> list[str]:
        figures = [f"figure{number}.{extension}" for number in self.numbers for extension in FORMATS]
        return [*figures, "figures.csv", *self.tables]


FIGURE_SETS = (
    FigureSet("sweep", ("1",)),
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


def find_figure_set(name: str | None) -> FigureSet:
    by_name = {figure_set.name: figure_set for figure_set in FIGURE_SETS}
    if (name := name or "sweep") not in by_name:
        raise unknown("set of figures", name, by_name)
    return by_name[name]
