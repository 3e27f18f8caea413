"""Panels in aligned rows and columns, and their size."""

import math
from dataclasses import dataclass, field

from parasim import limits
from parasim.report.figures.axes import LETTER_INCHES, LINE_INCHES, wrapped
from parasim.report.figures.chart import Key, words
from parasim.report.figures.scales import NAME_LETTERS, Categories

MOST_COLUMNS = 4  # across a page
_COLUMN_INCHES, _PAGE_INCHES = 3.5, 7.1  # a paper's
_PAGE_HEIGHT_INCHES = 9
_AXIS_INCHES, _GAP_INCHES = 0.6, 0.15  # left of all panels, and between two
Place = tuple[int, int]  # row and column


@dataclass(frozen=True)
class PanelGrid:
    places: dict[Key, Place]
    titles: dict[Place, str]  # above a place
    row_titles: dict[int, str] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = zip(*self.places.values(), strict=True)
        return 1 + max(rows), 1 + max(columns)


@dataclass(frozen=True)
class PanelSize:
    """In inches. It is a close guess, which decides how much text has room: matplotlib does the layout."""

    width: float
    height: float
    figure_width: float

    @classmethod
    def in_grid(cls, grid: PanelGrid, is_wide: bool) -> "PanelSize":
        rows, columns = grid.shape
        figure_width = _PAGE_INCHES if is_wide or columns > 1 else _COLUMN_INCHES
        width = (figure_width - _AXIS_INCHES) / columns - _GAP_INCHES
        return cls(width, max(1.25, min(2.6, 0.68 * width, 5 / rows)), figure_width)

    def beside_names(
        self, grid: PanelGrid, places: Categories, each_inches: float, more_inches: float = 0
    ) -> "PanelSize":
        """With `places` down the left side, each at least so tall, and so much more taken of the width."""
        lines = [wrapped(name, NAME_LETTERS).split("\n") for name in places.names.values()]
        taken = LETTER_INCHES * max(len(line) for each in lines for line in each) + more_inches + 0.4
        figure_width = self.figure_width if self.figure_width - taken > _COLUMN_INCHES / 2 else _PAGE_INCHES
        height = len(lines) * max(each_inches, LINE_INCHES * max(map(len, lines)) + 0.05)
        width = (figure_width - taken) / grid.shape[1] - _GAP_INCHES
        return PanelSize(width, min(max(0.8, height), _PAGE_HEIGHT_INCHES), figure_width)


def panel_grid(columns: list[str], keys: list[Key], most_columns: int = MOST_COLUMNS) -> PanelGrid:
    """The last lists go across and the others down, if that fits. Else each panel has a title of its own."""
    indices = list(range(len(columns)))
    choices = [indices[first:] for first in indices[1:]] + [[index] for index in reversed(indices[:-1])]
    for across in choices:
        down = [index for index in indices if index not in across]
        parts = {key: [tuple(key[index] for index in each) for each in (down, across)] for key in keys}
        rows, tops = (list(dict.fromkeys(each)) for each in zip(*parts.values(), strict=True))
        is_full_enough = len(rows) * len(tops) <= min(limits.MAX_PANELS, 1.5 * len(keys))
        if is_full_enough and 1 < len(tops) <= most_columns:
            return PanelGrid(
                {key: (rows.index(row), tops.index(top)) for key, (row, top) in parts.items()},
                {
                    (0, place): words([columns[index] for index in across], top)
                    for place, top in enumerate(tops)
                },
                {place: words([columns[index] for index in down], row) for place, row in enumerate(rows)},
            )
    width = 2 if len(keys) == 4 else 3 if len(keys) <= 9 else MOST_COLUMNS
    width = math.ceil(len(keys) / math.ceil(len(keys) / min(width, most_columns)))
    places = {key: divmod(index, width) for index, key in enumerate(keys)}
    return PanelGrid(places, {place: words(columns, key) for key, place in places.items()})
