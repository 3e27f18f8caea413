"""Placing boxes in rows, so that every arrow points down and none crosses a box. Lengths are in points."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from parasim.graph.picture.outline import Box, Panel

FONT_SIZE = 9.0
LINE_HEIGHT = 1.3 * FONT_SIZE
PADDING = 6.0
_LETTER_WIDTH = 0.61 * FONT_SIZE  # in a monospaced font
_ROW_GAP, _COLUMN_GAP = 20.0, 10.0
_BOXES_A_ROW = 6
_SWEEPS = 3

Point = tuple[float, float]


@dataclass(eq=False)
class Frame:
    """A rectangle, from the top left corner of the one around it. One without content lets an arrow pass."""

    content: Box | Panel | None
    width: float = 0.0
    height: float = 0.0
    x: float = 0.0
    y: float = 0.0
    inner: list["Frame"] = field(default_factory=list)
    arrows: list[list[Point]] = field(default_factory=list)

    @property
    def centre(self) -> float:
        return self.x + self.width / 2


def lay_out(box: Box) -> Frame:
    """The box's text, above its panels side by side."""
    panels = [_lay_out_panel(panel) for panel in box.panels]
    text_height = len(box.lines) * LINE_HEIGHT + 2 * PADDING
    width = max(max(map(len, box.lines)) * _LETTER_WIDTH, _row_width(panels)) + 2 * PADDING
    _place_row(panels, width / 2, text_height)
    height = text_height + max((panel.height + PADDING for panel in panels), default=0.0)
    return Frame(box, width, height, inner=panels)


def _lay_out_panel(panel: Panel) -> Frame:
    frames = {box: lay_out(box) for box in panel.boxes}
    row_of = _rows_from_the_bottom(panel)
    rows: list[list[Frame]] = [[] for _ in range(max(row_of.values()) + 1)]
    for box, frame in frames.items():
        rows[row_of[box]].append(frame)
    routes = []
    for before, after in panel.edges:
        gaps = {index: Frame(None) for index in range(row_of[before] - 1, row_of[after], -1)}
        for index, gap in gaps.items():
            rows[index].append(gap)
        routes.append([frames[before], *gaps.values(), frames[after]])
    rows.reverse()
    _untangle(rows, routes)

    width = max(len(panel.label) * _LETTER_WIDTH, *map(_row_width, rows)) + 2 * PADDING
    y = PADDING + (LINE_HEIGHT + 2 if panel.label else 0)
    floor: dict[Frame, float] = {}
    for row in rows:
        _place_row(row, width / 2, y)
        y += max(frame.height for frame in row)
        floor |= dict.fromkeys(row, y)
        y += _ROW_GAP
    arrows = [_arrow(route, floor) for route in routes]
    return Frame(panel, width, y - _ROW_GAP + PADDING, inner=list(frames.values()), arrows=arrows)


def _rows_from_the_bottom(panel: Panel) -> dict[Box, int]:
    """Each box goes as low as its users and the width of a row allow."""
    users = defaultdict(list)
    for before, after in panel.edges:
        users[before].append(after)
    row_of: dict[Box, int] = {}
    filled: dict[int, int] = defaultdict(int)
    for box in reversed(panel.boxes):
        row = max((row_of[user] + 1 for user in users[box]), default=0)
        while filled[row] == _BOXES_A_ROW:
            row += 1
        row_of[box] = row
        filled[row] += 1
    return row_of


def _untangle(rows: list[list[Frame]], routes: list[list[Frame]]) -> None:
    """Sort each row by where its neighbours are, sweeping down and up, so that fewer arrows cross."""
    above, below = defaultdict(list), defaultdict(list)
    for route in routes:
        for upper, lower in pairwise(route):
            above[lower].append(upper)
            below[upper].append(lower)
    for sweep, neighbours in [(rows, above), (rows[::-1], below)] * _SWEEPS:
        for row in sweep:
            _place_row(row, 0.0, 0.0)
            pull = {frame: fmean(other.centre for other in neighbours[frame] or [frame]) for frame in row}
            row.sort(key=pull.__getitem__)
            _place_row(row, 0.0, 0.0)


def _row_width(row: list[Frame]) -> float:
    return sum(frame.width + _COLUMN_GAP for frame in row) - _COLUMN_GAP


def _place_row(row: list[Frame], centre: float, y: float) -> None:
    x = centre - _row_width(row) / 2
    for frame in row:
        frame.x, frame.y = x, y
        x += frame.width + _COLUMN_GAP


def _arrow(route: list[Frame], floor: dict[Frame, float]) -> list[Point]:
    """Straight down to the floor of each row, and sideways only between rows."""
    source, *gaps, target = route
    points = [(source.centre, source.y + source.height), (source.centre, floor[source])]
    for gap in gaps:
        points += [(gap.centre, gap.y), (gap.centre, floor[gap])]
    reach = 0.4 * target.width  # arrows land on the side that they come from, so their heads stay apart
    offset = points[-1][0] - target.centre
    return [*points, (target.centre + reach * offset / (abs(offset) + reach), target.y)]
