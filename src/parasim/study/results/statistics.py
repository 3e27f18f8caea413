"""A summary of some values as SuperBench makes it: moments, percentiles, and outliers by the quartiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

PERCENTILES = (1, 5, 25, 50, 75, 95, 99)
_MILD, _EXTREME = 1.5, 3.0  # in interquartile ranges beyond the quartiles
_MOST_NAMED = 16


def summarise(seconds: ArrayLike, names: Sequence[object] | None = None) -> dict[str, Any]:
    """Columns of summary.csv. An outlier goes by its entry in `names`, or else by its index."""
    values = np.asarray(seconds, np.float64)
    percentiles = dict(zip(PERCENTILES, np.percentile(values, PERCENTILES).tolist(), strict=True))
    lower, upper = percentiles[25], percentiles[75]
    beyond = np.maximum(lower - values, values - upper)
    is_outlier, is_extreme = (beyond > ranges * (upper - lower) for ranges in (_MILD, _EXTREME))
    farthest = np.argsort(-beyond, kind="stable")[: min(is_outlier.sum(), _MOST_NAMED)]
    return {
        "count": len(values),
        "mean_s": float(values.mean()),
        "std_s": float((values - values[0]).std(ddof=1)) if len(values) > 1 else None,  # exactly 0 if equal
        "min_s": float(values.min()),
        **{f"p{percent}_s": value for percent, value in percentiles.items()},
        "max_s": float(values.max()),
        "whisker_low_s": min(float(values[~is_outlier].min()), lower),
        "whisker_high_s": max(float(values[~is_outlier].max()), upper),
        "mild_outliers": int((is_outlier & ~is_extreme).sum()),
        "extreme_outliers": int(is_extreme.sum()),
        "outliers": " ".join(str(index if names is None else names[index]) for index in farthest),
    }
