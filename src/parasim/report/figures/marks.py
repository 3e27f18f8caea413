"""Each kind of plot, drawn in one panel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from parasim.graph.facts import STEP_PARTS
from parasim.io.units import significant
from parasim.report.figures.axes import COLOURS, LETTER_INCHES, colour, dashes, look, marker
from parasim.report.figures.chart import Key, Mark, Panel
from parasim.report.figures.scales import Categories, Quantity, Scale

Look = dict[str, Any]
_HATCHES = ("", "////", "....", "xxxx")
_PART_COLOURS = dict(
    zip(STEP_PARTS.values(), (COLOURS[0], COLOURS[6], "#BBBBBB", *COLOURS[1:6]), strict=True)
)
_MOST_MARKERS = 25  # on a line


def looks_of(series: list[Key]) -> dict[Key, Look]:
    """With several columns, the first gives the colour and the marker, and the others the dashes or the hatching."""
    firsts = list(dict.fromkeys(key[:1] for key in series))
    others = list(dict.fromkeys(key[1:] for key in series))
    if len(firsts) > len(COLOURS) or len(others) > len(_HATCHES) or len(firsts) == 1:
        return {
            key: look(index) | {"hatch": _HATCHES[index // len(COLOURS) % len(_HATCHES)]}
            for index, key in enumerate(series)
        }
    looks = {}
    for key in series:
        first, other = firsts.index(key[:1]), others.index(key[1:])
        looks[key] = {"color": colour(first), "marker": marker(first), "linestyle": dashes(other)}
        looks[key] |= {"hatch": _HATCHES[other], "fillstyle": ("full", "none", "left", "top")[other]}
    return looks


def lines(axes: Axes, panel: Panel, x: Scale, looks: Mapping[Key, Look], joined: bool) -> dict[Key, Artist]:
    """Without `joined`, a scatter."""
    handles: dict[Key, Artist] = {}
    for key, series in panel.items():
        marks = sorted(series, key=lambda mark: x.position(mark.x))
        style = {name: value for name, value in looks[key].items() if name != "hatch"}
        places, values = [x.position(mark.x) for mark in marks], [mark.y for mark in marks]
        lows, highs = [mark.low for mark in marks], [mark.high for mark in marks]
        is_line = joined and len(marks) > 1
        if not joined:
            style |= {"linestyle": "none", "markersize": 5.5}
        elif is_line and marks[0].is_repeated:
            style |= {"markevery": []}
        elif len(marks) > _MOST_MARKERS:
            style |= {"markevery": len(marks) // 10}
        (handles[key],) = axes.plot(places, values, **style)
        if lows != highs and is_line:
            axes.fill_between(places, lows, highs, color=style["color"], alpha=0.2, lw=0)
        elif lows != highs:
            axes.vlines(places, lows, highs, color=style["color"], lw=0.8)
    return handles


def front(axes: Axes, marks: list[Mark], x: Scale) -> None:
    """In steps, since no design lies between two."""
    style: Look = {"color": "0.6", "lw": 0.8, "marker": "o", "ms": 10, "mfc": "none", "mew": 0.8, "zorder": 1}
    places = [x.position(mark.x) for mark in marks]
    axes.plot(places, [mark.y for mark in marks], drawstyle="steps-post", clip_on=False, **style)


def saturation(
    axes: Axes, panel: Panel, loads: Mapping[Key, float], looks: Mapping[Key, Look]
) -> dict[Key, Artist]:
    """A dotted line from a curve's end to the top of the panel, at the load. The axes' limits must be set."""
    handles: dict[Key, Artist] = {}
    bottom, top = axes.get_ylim()
    for key, load in loads.items():
        start = max(
            ((mark.x, mark.y) for mark in panel.get(key, ()) if mark.x < load), default=(load, bottom)
        )
        style: Look = {
            "color": looks[key]["color"],
            "ls": ":",
            "marker": "x",
            "markevery": [1],
            "clip_on": False,
        }
        (handles[key],) = axes.plot((start[0], load), (start[1], top), scalex=False, scaley=False, **style)
    return handles


def bars(axes: Axes, panel: Panel, x: Scale, looks: Mapping[Key, Look], lying: bool) -> dict[Key, Artist]:
    """A series has the same slot in every group and panel, so a missing point leaves a gap."""
    handles: dict[Key, Artist] = {}
    width = 0.8 / max(len(looks), 1.4)
    slots = {key: slot for slot, key in enumerate(looks)}
    for key, marks in panel.items():
        offset = (slots[key] - (len(looks) - 1) / 2) * width
        centres = [x.position(mark.x) + offset for mark in marks]
        style = {"fc": looks[key]["color"], "hatch": looks[key]["hatch"], "ec": "white", "lw": 0.3}
        handles[key] = (axes.barh if lying else axes.bar)(
            centres, [mark.y for mark in marks], width, **style
        )[0]
        lows, highs = [mark.low for mark in marks], [mark.high for mark in marks]
        if lows != highs:
            (axes.hlines if lying else axes.vlines)(centres, lows, highs, color="black", lw=0.8)
    return handles


def stacks(axes: Axes, panel: Panel, x: Scale, lying: bool) -> dict[Key, Artist]:
    """A part of a step has the same colour in every figure."""
    handles: dict[Key, Artist] = {}
    for key, marks in panel.items():
        centres, lengths, starts = zip(
            *((x.position(mark.x), mark.y, mark.low) for mark in marks), strict=True
        )
        style: Look = {"fc": _PART_COLOURS[key[0]], "ec": "white", "lw": 0.3}
        handles[key] = (axes.barh if lying else axes.bar)(centres, lengths, 0.65, starts, **style)[0]
    return handles


def cells(
    axes: Axes,
    panel: Panel,
    x: Categories,
    rows: Categories,
    colours: ScalarMappable,
    quantity: Quantity,
    inches: float,
) -> None:
    """A heat map. A cell has its number if `inches`, its width, has room for that."""
    placed = {
        (rows.position(key), x.position(mark.x)): mark for key, marks in panel.items() for mark in marks
    }
    grid = np.full([1 + max(each) for each in zip(*placed, strict=True)], np.nan)
    texts = {place: quantity.text(significant(mark.y, 3)) for place, mark in placed.items()}
    has_room = max(map(len, texts.values())) * LETTER_INCHES * 0.9 < inches
    for (row, column), mark in placed.items():
        grid[row, column] = mark.y
        if has_room:
            is_dark = np.dot(colours.to_rgba(np.array([mark.y]))[0, :3], (0.3, 0.59, 0.11)) < 0.5
            style = {"ha": "center", "va": "center", "size": 7, "color": "white" if is_dark else "black"}
            axes.text(column, row, texts[row, column], style)
    edges = (np.arange(count + 1) - 0.5 for count in reversed(grid.shape))
    axes.pcolormesh(*edges, grid, cmap=colours.get_cmap(), ec="white", lw=0.5).set_norm(colours.norm)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
