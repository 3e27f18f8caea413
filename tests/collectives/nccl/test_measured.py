"""The error on measured clusters, each predicted with constants that were fitted without it."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from parasim.collectives.libraries.nccl.constants import fitted
from parasim.errors import ParaSimWarning
from parasim.io.resources import MEASURED_COLLECTIVES

SCRIPT = Path(__file__).parents[3] / "scripts/fit_nccl.py"


@pytest.mark.slow
def test_the_error_stays_within_its_bounds():
    fit = SimpleNamespace(**runpy.run_path(SCRIPT))
    with pytest.warns(ParaSimWarning, match="left out: .*EFA"):
        points = fit.read_points(MEASURED_COLLECTIVES)
    # The fit takes a sample, and so do the medians of the smaller sizes. A 90th percentile needs all its points.
    judged = [point for index, point in enumerate(points) if point.band == "From 128 MiB" or index % 7 == 0]
    errors = fit.summary(fit.errors_left_out(fit.Slopes(points[::13], fitted()), judged))
    errors = errors[errors["cluster"] == "all"].set_index("band")
    assert errors.loc["From 128 MiB", "median_error"] <= 0.05
    assert errors.loc["From 128 MiB", "p90_error"] <= 0.15
    assert errors.loc["1 to 128 MiB", "median_error"] <= 0.15
    assert errors.loc["Smaller", "median_error"] <= 0.25
