"""What the benchmarks share: a fresh process for a measurement, and its memory."""

import multiprocessing
import resource
from collections.abc import Callable
from typing import Any, TypeVar

Measured = TypeVar("Measured")


def in_own_process(measure: Callable[..., Measured], *arguments: Any) -> Measured:
    with multiprocessing.Pool(1) as pool:
        return pool.apply(measure, arguments)


def peak_mib() -> float:
    """The largest resident size of this process so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
