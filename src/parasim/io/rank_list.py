"""Lists of ranks as people type them."""

import re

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
