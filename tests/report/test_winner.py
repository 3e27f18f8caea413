import pytest

from parasim.report.page.details import stretches
from parasim.report.page.findings import find
from parasim.report.points import points_of


def told(table):
    return list(stretches(find(points_of(table)).rankings[0].settings))


def winners(table):
    return [stretch.winner for stretch in told(table)]


def rows_of(size=1e3, **times):
    return [
        {"algorithm": name, "seed": seed, "finish_mean_s": time, "bytes": size}
        for name, each in times.items()
        for seed, time in enumerate(each)
    ]


@pytest.mark.parametrize(
    ("times", "winner", "words"),
    [
        ({"a": [20, 21], "b": [10, 10.5]}, "b", "b takes 50% less time than a"),
        ({"a": [10, 12], "b": [12, 12], "c": [30, 30]}, None, "a and b differ by no more than"),
        ({"a": [10, 10], "b": [11, 11], "c": [9, 19]}, None, "a and c differ by no more than"),
        ({"a": [0.3], "b": [0.1 + 0.2]}, None, "differ by no more than 0.1%"),
        ({"a": [1, 1 + 1e-8], "b": [1.0009, 1.0009]}, None, "differ by no more than 0.1%"),
        ({"a": [1], "b": [1.002]}, "a", "a takes 0.2% less time"),
        ({"a": [10], "b": [11]}, "a", "(one seed)"),
        ({"a": [10, 11]}, None, "only a ran"),
    ],
)
def test_a_winner_must_lead_by_more_than_the_spread(table_of, times, winner, words):
    (stretch,) = told(table_of(rows_of(**times)))
    assert stretch.winner == winner
    assert words in stretch.outcome


def test_each_point_has_its_own_verdict_even_without_a_size(table_of):
    table = table_of(rows_of(1, a=[1], b=[2]) + rows_of(float("nan"), a=[3], b=[2]))
    assert winners(table) == ["b", "a"]


def test_the_last_rank_decides_a_collective_with_a_root(table_of):
    table = table_of(rows_of(direct=[1], tree=[2])).assign(finish_max_s=[9, 3])
    assert winners(table.assign(collective="reduce")) == ["tree"]
    assert winners(table.assign(collective="all-reduce")) == ["direct"]
