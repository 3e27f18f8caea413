"""Counts and lists, as messages and pages word them."""

from collections.abc import Callable, Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def abridged(items: Sequence[object], most: int, separator: str = ", ") -> str:
    """`a, b and 3 more`."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(map(str, items[:most])) + more


def listed(names: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b and 5 others`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def between(values: Iterable[float], name: Callable[[float], str]) -> str:
    """The least and the most, in words that do not suggest an order of sizes."""
    ordered = sorted(values)
    ends = list(dict.fromkeys(map(name, ordered[:1] + ordered[-1:])))
    return "between " * (len(ends) > 1) + " and ".join(ends)


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"
