"""A change that is not meant to alter results moves none of these numbers."""

import pytest
from pinned_runs import RUNS, outcome, recorded


@pytest.fixture(scope="module")
def pinned():
    return recorded()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_exactly_its_recorded_result(name, pinned, tmp_path):
    assert outcome(name, tmp_path) == pinned[name]


def test_no_recorded_run_was_dropped(pinned):
    assert set(pinned) == set(RUNS)
