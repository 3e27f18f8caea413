"""Drawing an outline with matplotlib."""

import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from parasim.graph.picture.layout import FONT_SIZE, LINE_HEIGHT, PADDING, Frame, lay_out
from parasim.graph.picture.outline import Box, Panel
from parasim.io.files import PathLike, replacing

_POINTS_AN_INCH = 72
_DPI, _MAX_PIXELS_A_SIDE = 130, 10_000
_INK, _FAINT = "#444444", "#bbbbbb"
_STYLE: dict[Any, Any] = {
    "font.family": "monospace",
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "svg.fonttype": "none",
}


def draw(top: Box, path: PathLike) -> None:
    frame = lay_out(top)
    width, height = frame.width + 2 * PADDING, frame.height + 2 * PADDING
    with rc_context(_STYLE), warnings.catch_warnings(), replacing(path) as scratch:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width / _POINTS_AN_INCH, height / _POINTS_AN_INCH))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        _draw_frame(axes, frame, PADDING, PADDING)
        figure.savefig(scratch, dpi=min(_DPI, _MAX_PIXELS_A_SIDE / max(figure.get_size_inches())))


def _draw_frame(axes: Axes, frame: Frame, x: float, y: float) -> None:
    shape = FancyBboxPatch((x, y), frame.width, frame.height, "round,pad=0,rounding_size=3", linewidth=0.7)
    axes.add_artist(shape)
    content = frame.content
    if isinstance(content, Box):
        shape.set(facecolor=content.colour, edgecolor=_INK, linestyle="--" if content.is_summary else "-")
        for index, line in enumerate(content.lines):
            middle = y + PADDING + (index + 0.5) * LINE_HEIGHT
            axes.text(
                x + frame.width / 2, middle, line, ha="center", va="center", weight=400 if index else 700
            )
    elif isinstance(content, Panel):
        shape.set(facecolor="white", edgecolor=_FAINT)
        axes.text(x + PADDING, y + PADDING, content.label, va="top", style="italic", color=_INK)
    for points in frame.arrows:
        route = Path([(x + right, y + down) for right, down in points])
        axes.add_artist(
            FancyArrowPatch(path=route, arrowstyle="-|>", mutation_scale=9, color=_INK, linewidth=0.8)
        )
    for inner in frame.inner:
        _draw_frame(axes, inner, x + inner.x, y + inner.y)
