"""Names of nodes that are likely to be one name, typed in two ways."""

import re
from collections.abc import Iterable

from parasim.errors import warn

_MOST_NAMED = 5


def warn_of_like_names(names: Iterable[str]) -> None:
    """`Leaf0`, `leaf_0` or `leaf00` beside `leaf0` makes a node of its own, and so another network."""
    first_spelling: dict[str, str] = {}
    pairs = [
        f"{first!r} and {name!r}"
        for name in names
        if (first := first_spelling.setdefault(_plain(name), name)) != name
    ]
    if pairs:
        more = f"; and {len(pairs) - _MOST_NAMED} more" if len(pairs) > _MOST_NAMED else ""
        warn(
            "the topology has names that differ only in letter case, spacing or leading zeros, and each is a "
            f"node of its own: {'; '.join(pairs[:_MOST_NAMED])}{more}. Spell them alike if they are one"
        )


def _plain(name: str) -> str:
    return re.sub(r"(?<=[^\W\d_])[\s_-]*(?:0+(?=\d))?", "", name.strip().casefold())
