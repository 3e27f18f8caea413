import pytest

import parasim
from parasim.engines.auto import choose_engine
from parasim.system.loading import load_system
from parasim.translation.config import translation_of_label
from parasim.translation.lower import lower
from parasim.workloads import allreduce


@pytest.mark.parametrize(("size", "engine"), [(1e6, "flit"), (1e12, "flow")])
def test_the_result_names_the_engine_that_ran(size, engine):
    assert parasim.simulate(allreduce(4, size), "ring-4", engine="auto").engine == engine


@pytest.mark.parametrize(
    ("size", "loops", "overrides", "engine"),
    [
        (6e9, 1, {}, "flit"),  # two ranks send twice the size: 94 million flits
        (7e9, 1, {}, "flow"),
        (1e6, 10_000, {}, "flow"),
        (1e3, 10_000_000, {}, "flit"),  # many flits, but in short messages
        (1e12, 1, {"/network/router/input_queue_depth": 2}, "flit"),
        (1e3, 1, {"routing": "ecmp"}, "rate"),
        (1e12, 1, {"routing": "adaptive"}, "rate"),
    ],
)
def test_the_rule(size, loops, overrides, engine):
    program = lower(allreduce(2, size, loops=loops), translation_of_label("unidir-ring", None))
    assert choose_engine(program, load_system("ring-2", overrides)) == engine
