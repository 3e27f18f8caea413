"""The text around a figure's panels. Each function returns the height, in inches, that its text takes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from parasim.report.figures.axes import LETTER_INCHES, LINE_INCHES, wrapped
from parasim.report.figures.chart import Key, words
from parasim.report.figures.panels import PanelGrid, PanelSize

_TITLE_POINTS, _PANEL_TITLE_POINTS, _CAPTION_POINTS = 9.5, 8.5, 7
_HANDLE_INCHES = 0.55  # of a legend's entry, beside its name


def add_heading(figure: Figure, title: str, caption: str) -> float:
    width = figure.get_figwidth()
    title = wrapped(title, _letters(width, _TITLE_POINTS))
    caption = wrapped(caption, _letters(width, _CAPTION_POINTS), lines=12)
    # The layout makes room only for the figure's own title, so the caption stands in that title's blank lines.
    blank_lines = math.ceil(_lines(caption) * _CAPTION_POINTS / _TITLE_POINTS)
    heading = figure.suptitle(title + "\n " * blank_lines, size=_TITLE_POINTS)
    style: dict[str, Any] = {"ha": "center", "va": "bottom", "size": _CAPTION_POINTS, "color": "0.3"}
    figure.add_artist(Annotation(caption, (0.5, 0), xycoords=heading, in_layout=False, **style))
    return (1.15 * (_lines(title) + blank_lines) + 0.5) * LINE_INCHES


def add_panel_titles(axes: Any, grid: PanelGrid, size: PanelSize) -> float:
    """`axes` is the array of all places."""
    lines = [0.0] * grid.shape[0]
    for (row, column), title in grid.titles.items():
        if text := wrapped(title, _letters(size.width, _PANEL_TITLE_POINTS)):
            axes[row, column].set_title(text, size=_PANEL_TITLE_POINTS)
            lines[row] = max(lines[row], _lines(text) + 0.3)
    for row, title in grid.row_titles.items():
        text = wrapped(title, max(12, _letters(size.height, _PANEL_TITLE_POINTS)))
        style = {"rotation": -90, "ha": "left", "va": "center", "ma": "center", "size": _PANEL_TITLE_POINTS}
        axes[row, -1].annotate(text, (1, 0.5), (5, 0), "axes fraction", "offset points", **style)
    return sum(lines) * LINE_INCHES


def add_legend(figure: Figure, columns: Sequence[str], handles: Mapping[Key, Artist]) -> float:
    """Below the panels, where it covers nothing."""
    if not columns or not handles:
        return 0
    width, keys = figure.get_figwidth(), list(handles)
    names = {key: wrapped(words(columns, key), _letters(width - _HANDLE_INCHES - 0.15)) for key in keys}
    longest = max(len(line) for name in names.values() for line in name.split("\n"))
    most = max(1, int(width / (_HANDLE_INCHES + LETTER_INCHES * longest)))
    across = math.ceil(len(keys) / math.ceil(len(keys) / most))
    # Where there is room, a column for each value of the first list, or else of the others.
    for part in (slice(1), slice(1, None)):
        if 1 < len(values := list(dict.fromkeys(key[part] for key in keys))) <= most:
            keys, across = [key for value in values for key in keys if key[part] == value], len(values)
            break
    entries = [handles[key] for key in keys], [names[key] for key in keys]
    figure.legend(*entries, loc="outside lower center", ncols=across, columnspacing=1.2, handlelength=2.6)
    return (1 + 1.1 * math.ceil(sum(map(_lines, names.values())) / across)) * LINE_INCHES


def _letters(inches: float, points: float = 8) -> int:
    return int(inches / (LETTER_INCHES * points / 8))


def _lines(text: str) -> int:
    return text.count("\n") + 1
