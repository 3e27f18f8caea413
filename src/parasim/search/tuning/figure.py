"""The winner over size and rank count: a panel for each collective and system."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from parasim.collectives.policy import Policy, SystemRules
from parasim.io.units import format_size, significant
from parasim.report.figures import axes as common
from parasim.report.figures import output
from parasim.search.tuning.curves import Curves

_HATCHES = ("", "//", "..", "xx")
_MARGIN = 1.25
_KEY_INCHES = 0.2  # of an entry in the legend


def draw_winners(policy: Policy, curves: Mapping[str, Sequence[Curves]]) -> Figure:
    panels = [
        (f"{opcode} on {'any system' if name == '*' else name}", rules, members)
        for opcode, collective in policy.collectives.items()
        for name, rules in collective.systems.items()
        if (members := [each for each in curves.get(opcode, []) if each.family == name])
    ]
    with output.house_style():
        if not panels:
            return output.blank_figure("This policy rests on no measurement.")
        labels = list(dict.fromkeys(rule.algorithm for _, rules, _ in panels for rule in rules.rules))
        heights = [
            1.2
            + max(0.7 * min(len(members), 20), _KEY_INCHES * len({rule.algorithm for rule in rules.rules}))
            for _, rules, members in panels
        ]
        figure = output.StyledFigure(figsize=(8.5, sum(heights) + 0.3))
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for axes, (title, rules, members) in zip(grid[:, 0], panels, strict=True):
            _draw_panel(axes, rules, sorted(members, key=lambda each: each.ranks), labels)
            axes.set_title(f"The policy's choice for {title}")
    return figure


def _look(label: str, labels: list[str]) -> dict:
    index = labels.index(label)
    hatch = _HATCHES[index // len(common.COLOURS) % len(_HATCHES)]
    return {"facecolor": to_rgba(common.colour(index), 0.6), "edgecolor": "white", "hatch": hatch}


def _draw_panel(axes: Axes, rules: SystemRules, members: Sequence[Curves], labels: list[str]) -> None:
    sizes = sorted({max(size, 1) for each in members for size in each.sizes})
    least, most = sizes[0] / _MARGIN, sizes[-1] * _MARGIN
    shown = {}
    for row, curves in enumerate(members):
        for number, region in enumerate(rules.regions()):
            start = max(region.from_bytes, least)
            end = most if region.to_bytes is None else min(region.to_bytes, most)
            if region.from_ranks <= curves.ranks <= (region.to_ranks or curves.ranks) and start < end:
                look = shown[region.algorithm] = _look(region.algorithm, labels)
                axes.barh(row, end - start, 0.9, start, **look)
                if start > least:
                    _label_crossover(axes, start, row, height=2 + 8 * (number % 3))
        axes.plot(
            [max(size, 1) for size in curves.sizes], [row - 0.15] * len(curves.sizes), "k.", markersize=3
        )
    decades = [10**power for power in range(16) if least <= 10**power <= most]
    common.size_axis(axes, [*sizes, *decades])
    axes.set(xlim=(least, most), ylabel="Ranks")
    axes.set_yticks(range(len(members)), [f"{each.ranks:,}" for each in members])
    axes.grid(False)
    keys = [Patch(label=common.wrapped(label, 45), **look) for label, look in shown.items()]
    dot = Line2D([], [], color="black", marker=".", markersize=3, linestyle="", label="a measured size")
    axes.legend(handles=[*keys, dot], loc="upper left", bbox_to_anchor=(1, 1))


def _label_crossover(axes: Axes, size: float, row: int, height: float) -> None:
    text = format_size(significant(size, 3))
    axes.annotate(text, (size, row), xytext=(2, height), textcoords="offset points", fontsize=6.5)
