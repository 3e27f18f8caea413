"""Panels in aligned rows and columns."""

import math
from dataclasses import dataclass, field

from parasim import limits
from parasim.report.figures.chart import Key, words

_MOST_COLUMNS = 4  # across a page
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


def panel_grid(columns: list[str], keys: list[Key], most_columns: int = _MOST_COLUMNS) -> PanelGrid:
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
    width = 2 if len(keys) == 4 else 3 if len(keys) <= 9 else _MOST_COLUMNS
    width = math.ceil(len(keys) / math.ceil(len(keys) / min(width, most_columns)))
    places = {key: divmod(index, width) for index, key in enumerate(keys)}
    return PanelGrid(places, {place: words(columns, key) for key, place in places.items()})
