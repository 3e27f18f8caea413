"""The picture of a system: its switches, its ranks and its kinds of link."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from parasim.analysis.explain.link_map import draw_nodes
from parasim.analysis.explain.places import Places, places_of
from parasim.errors import located, unknown
from parasim.io.files import PathLike, replacing
from parasim.io.units import format_rate
from parasim.report.figures.axes import wrapped
from parasim.report.figures.output import house_style
from parasim.system.summary import summarise, tiers_of
from parasim.system.system import System
from parasim.system.topology import Topology

_EXTENSIONS = (".png", ".svg", ".pdf")
_MOST_DRAWN = 4_096  # lines between two tiers: more are a solid block
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
_ALONG = np.linspace(0, 1, 17)[:, np.newaxis]


def draw_system(system: System, file: PathLike) -> None:
    if (extension := Path(file).suffix.lower()) not in _EXTENSIONS:
        with located(file):
            raise unknown("kind of picture of a system", extension, _EXTENSIONS)
    topology, places, summary = system.topology, places_of(system), summarise(system)
    with house_style(), replacing(file) as scratch:
        figure = Figure(figsize=(12, 8.5), layout="constrained")
        figure.suptitle(f"{wrapped(system.name, 120)}\n{_counts(summary)}", parse_math=False, fontsize=12)
        axes = figure.subplots()
        legend = _draw_links(axes, topology, places)
        draw_nodes(axes, topology, places, topology.node_names()[topology.switches :])
        figure.legend(
            handles=legend,
            loc="outside lower center",
            ncols=2,
            frameon=False,
            title="Squares are switches, dots ranks. One line stands for parallel links, and for both ways.",
        )
        figure.savefig(scratch, dpi=130)


def _counts(summary: dict[str, Any]) -> str:
    counts = [
        f"{summary['ranks']:,} × rank",
        *(f"{each['count']:,} × {each['tier']}" for each in summary["switches"]),
    ]
    bisection = summary["bisection_bytes_per_s"]
    return ", ".join(counts) + (f"; bisection {format_rate(bisection)}" if bisection else "")


def _draw_links(axes: Axes, topology: Topology, places: Places) -> list[Line2D]:
    """A colour for each pair of tiers. Returns the legend's entries."""
    links, (names, tier), legend = topology.links, tiers_of(topology), []
    nodes = np.vstack([places.routers, places.ranks])
    ends = np.sort([links.source, links.target], axis=0)
    lower, upper = np.sort(tier[ends], axis=0)
    for index, kind in enumerate(np.unique(lower * len(names) + upper).tolist()):
        (members,) = np.nonzero(lower * len(names) + upper == kind)
        lines = members[np.unique(ends[0, members] * topology.nodes + ends[1, members], return_index=True)[1]]
        # At random, as a stride would make false patterns.
        drawn = np.random.default_rng(0).permutation(lines)[:_MOST_DRAWN]
        start, end, bend = (each[:, np.newaxis] for each in (*nodes[ends[:, drawn]], places.bend[drawn]))
        colour = _COLOURS[index % len(_COLOURS)]
        curves = start + _ALONG * (end - start) + 4 * _ALONG * (1 - _ALONG) * bend
        width = float(np.clip(9 / math.sqrt(len(drawn)), 0.1, 1.6))
        axes.add_collection(LineCollection(list(curves), colors=colour, linewidths=width))
        speeds = links.bytes_per_s[members]
        rates = " to ".join(dict.fromkeys(format_rate(rate) for rate in (speeds.min(), speeds.max())))
        label = f"{names[kind // len(names)]} - {names[kind % len(names)]}: {rates}"
        sampled = f"; {len(drawn):,} of {len(lines):,} drawn" * (len(drawn) < len(lines))
        legend.append(Line2D([], [], color=colour, linewidth=2, label=label + sampled))
    return legend
