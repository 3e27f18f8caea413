"""What the readers share: cells, printed numbers, and where the ranks are."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from parasim import limits
from parasim.analysis.compare.runs import Hints
from parasim.collectives.bandwidth import bus_factor
from parasim.errors import InputError

MICROSECOND = 1e-6
_NUMBER = re.compile(r"[0-9]{1,20}(?:[.,][0-9]{1,20})?(?:e[+-]?[0-9]{1,2})?", re.I)


class Printed(NamedTuple):
    """A number, and how far rounding may have moved it."""

    value: float
    slack: float


def printed(text: str) -> Printed | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    return Printed(float(number), 0.5001 * 10.0 ** int(number.as_tuple().exponent))


def cells(line: str) -> list[str]:
    """Split at blanks, or at the separators that a spreadsheet puts in their place."""
    line = line.replace('"', " ").strip(" ,")
    has_comma_separators = ", " in line or not re.search(r"[\s;|]", line) or re.search(r",[^0-9]", line)
    return re.findall(r"[^\s;|,]+" if has_comma_separators else r"[^\s;|]+", line)


def factor_range(rates: Iterable[tuple[Printed, Printed]]) -> tuple[float, float]:
    """The bounds that pairs of printed algorithm and bus bandwidths put on their ratio."""
    least, most = 0.0, float("inf")
    for algorithm, bus in rates:
        least = max(least, (bus.value - bus.slack) / (algorithm.value + algorithm.slack))
        if algorithm.value > algorithm.slack:
            most = min(most, (bus.value + bus.slack) / (algorithm.value - algorithm.slack))
    return least, most


def rank_count(opcode: str, hints: Hints, factors: tuple[float, float] = (0.0, float("inf"))) -> int:
    """For a file that lists no ranks: the user's count, or else the only one that gives such a bus factor."""
    least, most = factors
    if hints.ranks:
        if not least <= bus_factor(opcode, hints.ranks) <= most:
            raise InputError(
                f"its busbw and algbw are not those of {opcode} on {hints.ranks} ranks: check --ranks"
            )
        return hints.ranks
    fitting = [n for n in range(1, limits.MAX_RANKS + 1) if least <= bus_factor(opcode, n) <= most]
    if len(fitting) != 1:
        raise InputError(
            "it does not tell how many ranks ran: give --ranks, and --ranks-per-node if you know it"
        )
    return fitting[0]


def nodes_in_order(ranks: int, hints: Hints) -> tuple[int, ...]:
    return tuple(rank // (hints.ranks_per_node or ranks) for rank in range(ranks))
