"""Lists of ranks as people type them."""

import re
from itertools import groupby

from parasim import limits
from parasim.errors import InputError


def parse_ranks(text: str, flag: str) -> list[int]:
    ranks: list[int] = []
    for part in text.replace(",", " ").split():
        span = re.fullmatch("([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if not span or (first := int(span[1])) > (last := int(span[2] or span[1])):
            raise InputError(f"{flag} is ranks and rising spans such as 0,2,4-7, not {text!r}")
        limits.check_limit("ranks", max(last + 1, len(ranks) + last + 1 - first), limits.MAX_RANKS)
        ranks += range(first, last + 1)
    return ranks


def format_ranks(ranks: list[int], most_spans: int = 8) -> str:
    """Rising ranks, as in 0, 2, 4-7."""
    runs = ([rank for _, rank in run] for _, run in groupby(enumerate(ranks), lambda each: each[1] - each[0]))
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(spans[:most_spans]) + f", ... ({len(ranks):,} in all)" * (len(spans) > most_spans)
