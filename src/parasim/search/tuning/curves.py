"""What is known of the algorithms' costs on one system and rank count, and what follows between the points."""

import math
from dataclasses import dataclass, field
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEAST_COST = 1e-100  # so that costs have ratios


@dataclass(eq=False)
class Curves:
    """Costs by algorithm and size; lower is better. A curve is straight between its points, as a latency
    plus bytes over a bandwidth is, and infinite beyond them."""

    family: str
    system: str
    ranks: int
    costs: dict[str, dict[float, float]] = field(default_factory=dict)
    nodes: int | None = None  # on a cluster, as NCCL counts them

    def add(self, algorithm: str, size: float, value: float, higher_is_better: bool = False) -> None:
        value = max(value, _LEAST_COST)
        self.costs.setdefault(algorithm, {})[size] = 1 / value if higher_is_better else value

    @property
    def sizes(self) -> list[float]:
        return sorted({size for curve in self.costs.values() for size in curve})

    def estimates(self, sizes: ArrayLike) -> NDArray[np.float64]:
        """A row an algorithm and a column a size."""
        curves = (np.array(sorted(curve.items())).T for curve in self.costs.values())
        return np.array([np.interp(np.asarray(sizes), x, y, math.inf, math.inf) for x, y in curves])

    def winners(self) -> list[tuple[float, str]]:
        """Each size from which another algorithm is the best, starting with the smallest size known."""
        names, sizes = list(self.costs), self.sizes
        costs = self.estimates(sizes)
        found = [(sizes[0], names[costs[:, 0].argmin()])] if len(sizes) == 1 else []
        for index, (left, right) in enumerate(pairwise(sizes)):
            for share, best in _lowest_lines(costs[:, index], costs[:, index + 1]):
                if not found or found[-1][1] != names[best]:
                    found.append((left + share * (right - left), names[best]))
        return found


def _lowest_lines(starts: NDArray[np.float64], ends: NDArray[np.float64]) -> list[tuple[float, int]]:
    """Of lines over 0 to 1: the lowest from each crossing on."""
    (whole,) = np.nonzero(np.isfinite(starts + ends))
    if not len(whole):
        return [(0.0, int(starts.argmin())), (0.5, int(ends.argmin()))]
    gaps = ((starts[a] - starts[b], ends[a] - ends[b]) for a, b in combinations(whole, 2))
    cuts = sorted({0.0, 1.0, *(float(start / (start - end)) for start, end in gaps if start * end < 0)})
    slopes = ends[whole] - starts[whole]
    return [(a, int(whole[(starts[whole] + slopes * (a + b) / 2).argmin()])) for a, b in pairwise(cuts)]
