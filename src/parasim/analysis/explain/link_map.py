"""The picture of a topology with the load on each link."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from parasim.analysis.explain.links import LinkLoad
from parasim.analysis.explain.places import Places, places_of
from parasim.arrays import FloatArray
from parasim.report.figures.axes import wrapped
from parasim.report.figures.output import StyledFigure, house_style
from parasim.system.system import System
from parasim.system.topology import Topology

_LISTED, _MARKED = 12, 3
_MOST_DRAWN = 40_000
_MOST_NAMED_ROUTERS, _MOST_NAMED_IN_A_ROW, _MOST_NAMED_RANKS = 40, 14, 64
_COLOURS = ListedColormap(colormaps["inferno_r"](np.linspace(0.1, 0.85, 256)))
_UNUSED = "#d0d4d8"
_HALF = np.linspace(0, 0.5, 9)[:, np.newaxis]


def link_map(loads: list[LinkLoad], system: System, ends: list[str], title: str) -> Figure:
    """`loads` has the busiest first. `ends` names what is at each position of the system."""
    scale = ScalarMappable(Normalize(0, loads[0].utilisation or 1.0), _COLOURS)
    with house_style():
        figure = StyledFigure(figsize=(13, 8), layout="constrained")
        figure.suptitle(wrapped(title, 130), parse_math=False, fontsize=12)
        map_axes, list_axes = figure.subplots(1, 2, width_ratios=[3.2, 1])
        _draw_map(map_axes, loads, system, ends, scale)
        _draw_busiest(list_axes, loads, scale)
        figure.colorbar(
            scale,
            ax=map_axes,
            location="bottom",
            shrink=0.6,
            aspect=40,
            pad=0.01,
            format=PercentFormatter(1),
            label="Share of the run spent sending. Each half of a line is the direction away from its end;\n"
            "of parallel links, the busiest. Grey links carried nothing. Squares are routers, dots ranks.",
        )
    return figure


def _draw_map(
    axes: Axes, loads: list[LinkLoad], system: System, ends: list[str], scale: ScalarMappable
) -> None:
    topology, places = system.topology, places_of(system)
    names = topology.switch_names
    place_of = dict(zip(names, places.routers, strict=True))
    place_of |= dict(zip(ends, places.ranks, strict=True))
    all_names, (bent,) = [*names, *ends], np.nonzero(places.bend.any(axis=1))
    links = zip(topology.links.source[bent], topology.links.target[bent], places.bend[bent], strict=True)
    bend_of = {(all_names[source], all_names[target]): bend for source, target, bend in links}
    busiest: dict[tuple[str, str], LinkLoad] = {}
    for load in loads:
        busiest.setdefault((load.source, load.target), load)
    if len(busiest) > _MOST_DRAWN:
        axes.set_title(f"The busiest {_MOST_DRAWN:,} of {len(busiest):,} links")
    curves = {
        pair: _half_curve(place_of[pair[0]], place_of[pair[1]], bend_of.get(pair, 0.0))
        for pair in list(busiest)[:_MOST_DRAWN]
    }
    drawn = list(curves)[::-1]  # the busiest on top
    shares = np.array([busiest[pair].utilisation for pair in drawn]) / scale.norm.vmax
    width = float(np.clip(45 / math.sqrt(len(drawn)), 0.5, 4))
    colours = [_COLOURS(share) if share else _UNUSED for share in shares.tolist()]
    lines = LineCollection(
        [curves[pair] for pair in drawn], colors=colours, linewidths=width * (0.4 + 0.8 * shares)
    )
    axes.add_collection(lines)
    marks: dict[tuple[str, str], list[str]] = {}
    for number, load in enumerate(loads[:_MARKED], 1):
        if load.bytes:
            marks.setdefault((load.source, load.target), []).append(str(number))
    for pair, numbers in marks.items():
        box = {"boxstyle": "round,pad=0.2", "facecolor": "#0072B2", "edgecolor": "white"}
        x, y = curves[pair][-3]
        axes.text(x, y, ", ".join(numbers), color="white", ha="center", va="center", bbox=box, zorder=6)
    draw_nodes(axes, topology, places, ends)


def draw_nodes(axes: Axes, topology: Topology, places: Places, rank_names: list[str]) -> None:
    rows = topology.tiers if topology.switch_places is None else {}
    widest_row = np.unique(places.routers[:, 1].round(9), return_counts=True)[1].max(initial=0)
    are_named = topology.switches <= _MOST_NAMED_ROUTERS and widest_row <= _MOST_NAMED_IN_A_ROW
    if topology.switches:
        _draw_routers(axes, places.routers, topology.switch_names, are_named)
    if not are_named:
        for tier, switches in rows.items():
            axes.text(-0.01, places.routers[switches[0], 1], tier, ha="right", va="center", fontsize=9)
    _draw_ranks(axes, places.ranks, rank_names)
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.05)
    axes.set_axis_off()


def _half_curve(start: FloatArray, end: FloatArray, bend: FloatArray | float) -> FloatArray:
    return start + _HALF * (end - start) + 4 * _HALF * (1 - _HALF) * bend


def _draw_routers(axes: Axes, routers: FloatArray, names: list[str], are_named: bool) -> None:
    axes.scatter(
        routers[:, 0], routers[:, 1], s=min(60, 2500 / len(names)) + 2, marker="s", color="#444444", zorder=3
    )
    if are_named:
        box = {"boxstyle": "square,pad=0.2", "facecolor": "white", "edgecolor": "#444444", "linewidth": 0.6}
        for name, (x, y) in zip(names, routers, strict=True):
            style = {"ha": "center", "va": "center", "fontsize": 7, "bbox": box, "zorder": 4}
            axes.text(x, y, _short(name), style, parse_math=False)


def _draw_ranks(axes: Axes, ranks: FloatArray, names: list[str]) -> None:
    if len(ranks) > _MOST_NAMED_RANKS:
        axes.scatter(
            ranks[:, 0], ranks[:, 1], s=min(12, 2000 / len(ranks)), color="#777777", linewidths=0, zorder=3
        )
        return
    size = 130 if len(ranks) <= 40 else 70
    axes.scatter(
        ranks[:, 0], ranks[:, 1], s=size, facecolor="white", edgecolor="#777777", linewidths=0.6, zorder=4
    )
    for name, (x, y) in zip(names, ranks, strict=True):
        number = name.removeprefix("rank ") if name.startswith("rank ") else ""
        axes.text(x, y, number, ha="center", va="center_baseline", fontsize=size**0.5 * 0.6, zorder=5)


def _short(name: str) -> str:
    """`level 1 switch 3` on two lines, and `router (1, 2)` as its coordinates."""
    words = name.split()
    if name.startswith("router ("):
        return name.removeprefix("router ")
    return f"{' '.join(words[:2])}\n{' '.join(words[2:])}" if len(words) == 4 else wrapped(name, 14)


def _draw_busiest(axes: Axes, loads: list[LinkLoad], scale: ScalarMappable) -> None:
    listed = [load for load in loads[:_LISTED] if load.bytes]
    for row, load in enumerate(listed):
        axes.barh(row, load.utilisation, height=0.3, color=scale.to_rgba(np.array(load.utilisation)))
        label = wrapped(f"{row + 1})  {load.link}: {load.carried}", 54)
        axes.text(0, row - 0.2, label, va="bottom", fontsize=8, parse_math=False, in_layout=False)
    axes.set_title("The busiest links" if listed else "No link carried anything", loc="left")
    axes.set(
        ylim=(_LISTED - 0.5, -0.8),
        xlim=(0, scale.norm.vmax),
        yticks=[],
        xlabel="Share of the run spent sending",
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=4)
    axes.grid(False)
    axes.spines[["left", "top", "right"]].set_visible(False)
