"""Combinations of lists that can be counted before any is made."""

import itertools
import math
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any, Generic, TypeVar

from parasim import limits

Item = TypeVar("Item")


class Combinations(Collection[Item], Generic[Item]):
    """`combine(*values)` for every choice of one value from each list."""

    def __init__(self, combine: Callable[..., Item], *lists: Collection[Any]) -> None:
        self._combine, self._lists = combine, lists
        self._count = math.prod(map(len, lists))
        if self._count > sys.maxsize:  # more than `len` can tell the planner
            limits.check_limit("points", self._count, limits.MAX_POINTS)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        return itertools.starmap(self._combine, itertools.product(*self._lists))

    def __contains__(self, item: object) -> bool:
        return any(item == each for each in self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Collection) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]
