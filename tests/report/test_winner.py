from statistics import fmean

import pytest

from parasim.report.page.findings import find
from parasim.report.points import points_of
from parasim.report.winner import Timing, verdict_on


def winners(table):
    return [stretch.winner for finding in find(points_of(table)).contested for stretch in finding.stretches]


def rows_of(size=1e3, **times):
    return [
        {"algorithm": name, "seed": seed, "finish_mean_s": time, "bytes": size}
        for name, each in times.items()
        for seed, time in enumerate(each)
    ]


@pytest.mark.parametrize(
    ("times", "best", "winner", "words"),
    [
        (
            {"a": [20, 21], "b": [10, 10.5]},
            ("b",),
            "b",
            "b takes 50% less time than a (spread over seeds 1 s)",
        ),
        ({"a": [10, 12], "b": [12, 12], "c": [30, 30]}, ("a", "b"), None, "a and b differ by no more than"),
        ({"a": [10, 10], "b": [11, 11], "c": [9, 19]}, ("a", "c"), None, "a and c differ by no more than"),
        ({"a": [10], "b": [10]}, ("a", "b"), None, "take the same time"),
        ({"a": [10], "b": [11]}, ("a",), "a", "(one seed)"),
        ({"a": [10, 11]}, ("a",), None, "only a ran"),
    ],
)
def test_a_winner_must_lead_by_more_than_the_spread(times, best, winner, words):
    found = verdict_on(
        {name: Timing(fmean(each), max(each) - min(each), len(each)) for name, each in times.items()}
    )
    assert (found.best, found.leader) == (best, winner)
    assert words in str(found)


def test_each_point_has_its_own_verdict_even_without_a_size(table_of):
    table = table_of(rows_of(1, a=[1], b=[2]) + rows_of(float("nan"), a=[3], b=[2]))
    assert winners(table) == ["b", "a"]


def test_the_last_rank_decides_a_collective_with_a_root(table_of):
    table = table_of(rows_of(direct=[1], tree=[2])).assign(finish_max_s=[9, 3])
    assert winners(table.assign(collective="reduce")) == ["tree"]
    assert winners(table.assign(collective="all-reduce")) == ["direct"]
