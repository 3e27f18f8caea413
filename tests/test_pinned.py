"""A change that is not meant to alter results moves none of these numbers."""

import pytest
from pinned_runs import RUNS, outcome, recorded

# The runs that take about a second or less without the JIT.
QUICK = {
    *("windows/torus-3d", "windows/branches", "windows/program-order", "windows/one-vc-a-message"),
    *(
        "windows/fat-tree-3-levels",
        "windows/train",
        "cycles/finite-queues",
        "cycles/by-load",
        "cycles/adaptive",
    ),
    *("cycles/by-port-load", "cycles/in-network-groups", "flow/dragonfly", "flow/graphml", "flow/in-network"),
    *("flow/torus-ties", "cycles/rank-nodes", "flow/rank-nodes", "analytic/allreduce", "analytic/branches"),
    *("rate/ecmp", "rate/adaptive", "rate/graphml", "rate/in-network"),
    *("pipeline/input-queued", "pipeline/fast-clock", "pipeline/progressive-ugal", "pipeline/by-flow"),
}


@pytest.fixture(scope="module")
def pinned():
    return recorded()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.without_jit] * (name in QUICK)) for name in RUNS]
)
def test_a_run_gives_exactly_its_recorded_result(name, pinned, tmp_path):
    found, expected = outcome(name, tmp_path), dict(pinned[name])
    if name.startswith("analytic/"):  # its times are sums of floats, where the others count whole units
        expected["finish_s"] = pytest.approx(expected["finish_s"], rel=1e-14, abs=0)
    assert found == expected


def test_no_recorded_run_was_dropped(pinned):
    assert set(pinned) == set(RUNS)
