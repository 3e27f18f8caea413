import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import boxplot_stats

from parasim.study.results.statistics import PERCENTILES, summarise


@pytest.mark.parametrize("count", [2, 5, 200])
def test_agrees_with_pandas_and_matplotlib(count):
    values = np.random.default_rng(count).lognormal(size=count)
    ours = summarise(values)
    theirs = pd.Series(values).describe([percent / 100 for percent in PERCENTILES])
    assert list(ours.values())[: len(theirs)] == pytest.approx(theirs.tolist())
    (box,) = boxplot_stats(values)
    assert (ours["whisker_low_s"], ours["whisker_high_s"]) == pytest.approx((box["whislo"], box["whishi"]))
    assert ours["mild_outliers"] + ours["extreme_outliers"] == len(box["fliers"])


def test_outliers_are_named_farthest_first():
    summary = summarise([3, 10, 10, 11, 11, 12, 12, 12, 16], names="abcdefghi")  # the quartiles are 10 and 12
    assert (summary["mild_outliers"], summary["extreme_outliers"], summary["outliers"]) == (1, 1, "a i")


def test_one_value_has_no_deviation_and_equal_ones_no_outlier():
    assert summarise([0.1])["std_s"] is None
    assert (summarise([0.1] * 7)["std_s"], summarise([0.1] * 7)["outliers"]) == (0, "")
