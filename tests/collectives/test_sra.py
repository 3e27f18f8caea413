import pytest

import parasim
from parasim.collectives.labels import config_entry
from parasim.collectives.registry import choose


def steps(options, n, size=2**20):
    schedule = choose(config_entry(f"sra-knomial {options}", None)).schedule("all-reduce", range(n), size)
    return [step for step in schedule.steps if len(step.source)]


def peers(step, position):
    return step.target[step.source == position].tolist()


def test_ten_ranks_at_radix_4_have_two_extras_and_steps_of_4_and_2():
    fold, first, second, second_back, first_back, unfold = steps("", 10, 800)
    assert (fold.source.tolist(), fold.target.tolist(), fold.sizes(800)) == ([1, 3], [0, 2], 800)
    assert (unfold.source.tolist(), unfold.target.tolist(), unfold.sizes(800)) == ([0, 2], [1, 3], 800)
    for step in (first, first_back):
        assert (peers(step, 0), peers(step, 7), set(step.sizes(800))) == ([2, 4, 5], [8, 9, 6], {200})
    for step in (second, second_back):
        assert (peers(step, 0), set(step.sizes(800))) == ([6], {100})


@pytest.mark.parametrize(
    ("options", "n", "size", "radix"),
    [
        ("radix=8", 5, 4000, 5),
        ("radix=auto", 25, 4000, 5),
        ("radix=auto", 18, 4000, 3),
        ("", 16, 12, 4),
        ("", 16, 8, 2),  # two elements for three peers
        ("", 16, 20, 2),  # three pieces of two are more than five elements
        ("element_bytes=1", 16, 20, 4),
        ("min_fragments=8", 16, 64, 2),
    ],
)
def test_the_radix(options, n, size, radix):
    assert len(peers(steps(options, n, size)[0], 0)) == radix - 1


@pytest.mark.parametrize(
    ("options", "fragments"),
    [
        ("", 1),
        ("threshold_bytes=1MiB", 1),
        ("threshold_bytes=1MB", 2),
        ("fragment_bytes=100 kB", 11),
        ("fragment_bytes=1GB min_fragments=3", 3),
        ("pipeline=thresh=64k:fragsize=128K:nfrags=2:pdepth=3:ordered", 8),
        ("pipeline=fragsize=128k", 1),
        ("pipeline=n", 1),
    ],
)
def test_the_number_of_fragments(options, fragments):
    assert len(steps(options, 4)) == 2 * fragments


def waits(later, earlier):
    return earlier in later.after or any(waits(step, earlier) for step in later.after)


@pytest.mark.parametrize(
    ("order", "expected"),
    [("parallel", [False] * 3), ("ordered", [False, True, False]), ("sequential", [True, True, True])],
)
def test_the_order_ties_phases_and_the_depth_ties_fragments(order, expected):
    scatter_0, gather_0, scatter_1, gather_1, scatter_2, _ = steps(f"min_fragments=3 order={order}", 4)
    assert [waits(scatter_1, scatter_0), waits(gather_1, scatter_0), waits(gather_1, gather_0)] == expected
    assert not waits(scatter_1, gather_0)
    assert waits(scatter_2, gather_0)
    assert not waits(scatter_2, gather_1)


def test_pipelining_wins_on_long_vectors_that_are_slow_to_reduce():
    def speed_up(size, bytes_per_s):
        graph = parasim.workloads.allreduce(16, size, 0, size / bytes_per_s)
        plain, pipelined = (
            parasim.simulate(graph, "singlerouter-16c16b1", label).finish_s.mean()
            for label in ("sra-knomial", "sra-knomial min_fragments=8")
        )
        return plain / pipelined

    assert speed_up(4e3, 4e10) < 1
    assert speed_up(1e6, 4e10) > 1.15
