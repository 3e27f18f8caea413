"""What the figures share: colours, and axes of sizes and times."""

import math
import textwrap
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from parasim.io.units import format_size

# Okabe and Ito's palette, which readers with any colour vision tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_MARKERS = "os^Dv<>PX*"
_DASHES = ("-", "--", ":", "-.")
_TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
_MOST_TICKS = 6
LETTER_INCHES, LINE_INCHES = 0.066, 0.14  # of text in 8 points, with some to spare


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def dashes(index: int) -> str:
    return _DASHES[index % len(_DASHES)]


def look(index: int) -> dict[str, str]:
    """The style of one of many lines: the dashes change when the colours run out."""
    return {"color": colour(index), "marker": marker(index), "linestyle": dashes(index // len(COLOURS))}


def wrapped(text: str, width: int, lines: int = 4) -> str:
    """Too long a text loses its middle, as names often differ only at their end."""
    parts = textwrap.wrap(text, max(width, 1), break_on_hyphens=False)
    return "\n".join(parts if len(parts) <= lines else [*parts[: lines - 2], f"… {parts[-2]}", parts[-1]])


def size_axis(axes: Axes, sizes: Iterable[float]) -> None:
    """Make x the message size, with ticks at some of `sizes`."""
    ticks = _log_ticks(axes, sizes)
    axes.set_xticks(ticks, [format_size(size) for size in ticks])
    axes.set_xlabel("Message size")


def time_axis(
    axes: Axes, seconds: Iterable[float], from_zero: bool = False, what: str = "Mean finish time"
) -> None:
    """Make y a time in the unit that suits `seconds`, and logarithmic if they span a wide range."""
    times = sorted(seconds)
    name, unit = next((each for each in _TIME_UNITS if times[-1] >= 2 * each[1]), _TIME_UNITS[-1])
    if not from_zero and 0 < 4 * times[0] < times[-1]:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if times[-1] < 300 * times[0] else (1,)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, max(axes.get_ylim()[1], 1.05 * times[-1]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda time, _: f"{time / unit:g}"))
    axes.set_ylabel(f"{what} ({name})")


def _log_ticks(axes: Axes, values: Iterable[float]) -> list[float]:
    """Make x logarithmic, and pick values that lie well apart: the powers of ten if there are enough."""
    ordered = sorted(set(values))
    least = next((value for value in ordered if value > 0), 1.0)
    if ordered[0] > 0:
        axes.set_xscale("log")
    else:
        axes.set_xscale(
            "symlog", linthresh=least, linscale=max(1, math.log10(max(ordered[-1] / least, 1)) / 4)
        )
    axes.xaxis.set_minor_locator(NullLocator())
    decades = [value for value in ordered if value > 0 and math.log10(value).is_integer()]
    least_ratio = (ordered[-1] / least) ** (1 / _MOST_TICKS)
    ticks: list[float] = []
    for value in decades if len(decades) > 2 else ordered:
        if not ticks or value >= ticks[-1] * least_ratio:
            ticks.append(value)
    return ticks
