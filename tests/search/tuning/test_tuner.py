import json
from pathlib import Path

import pytest

import parasim
from parasim.collectives.policy import read_policy
from parasim.search.tuning.curves import Curves
from parasim.search.tuning.learning import learn
from parasim.search.tuning.search import search
from parasim.search.tuning.tuner import tune
from parasim.study.config.model import Settings
from parasim.study.config.tuning_keys import TuningKeys

SIZES = [2.0**power for power in range(6, 27)]


def cost(algorithm, ranks, size):
    """Curves that are not straight. The first two cross at 10,000 bytes a rank, and the third never wins."""
    return {"direct": max(1, size / ranks / 1e3), "bruck": max(10, size / ranks / 1e4), "chain": 50 + size}[
        algorithm
    ]


def searched(budget, explore="crossovers"):
    candidates = {Curves("f", "s", ranks): ["direct", "bruck", "chain"] for ranks in (4, 16, 64)}
    asked = []

    def measure(curves, algorithm, size):
        asked.append((curves.ranks, algorithm, size))
        curves.add(algorithm, size, cost(algorithm, curves.ranks, size))

    search(candidates, SIZES, budget, explore, 1, measure)
    assert len(set(asked)) == len(asked) <= budget
    return [curves for curves in candidates if curves.costs], asked


@pytest.mark.parametrize("policy", ["decision-tree", "random-forest"])
def test_a_third_of_the_grid_finds_the_crossovers(policy):
    curves, asked = searched(63)
    rules = learn(curves, TuningKeys(policy=policy))["f"]
    assert sum(algorithm == "chain" for _, algorithm, _ in asked) == 6
    for ranks in (4, 16, 64):
        band = max(rule.from_ranks for rule in rules if rule.from_ranks <= ranks)
        first, second = (rule for rule in rules if rule.from_ranks == band)
        assert (first.algorithm, second.algorithm) == ("direct", "bruck")
        assert second.from_bytes == pytest.approx(1e4 * ranks, rel=0.05)


def test_depth_budget_and_exploration_are_honoured():
    assert len(learn(searched(63)[0], TuningKeys(max_depth=1))["f"]) == 2
    assert [curves.ranks for curves in searched(15)[0]] == [4, 64]
    assert {size for _, _, size in searched(27, "round-robin")[1]} == {SIZES[0], SIZES[10], SIZES[-1]}
    assert len({size for _, _, size in searched(27, "random")[1]}) > 5
    with pytest.raises(parasim.InputError, match="take 6 points"):
        searched(5)


def test_tuning_resumes_and_each_collective_has_its_own_keys(cli):
    Path("t.yaml").write_text("""
tune:
  systems: singlerouter
  ranks: [6, 8]
  engine: analytic
  sizes: [1kB, 3kB, 10kB, 30kB, 100kB, 1MB]
  algorithms: [dissemination, recursive-doubling, unidir-ring, binomial-tree, torus-ile]
  collectives:
    AllReduce:
    broadcast: {policy: static}
    barrier: {policy: RoundRobin}
    all-gather: {policy: static, choice: bruck}
""")
    first = cli("tune", "t.yaml", "--json")
    assert "dissemination is no candidate on singlerouter-6c6b1" in first.stderr
    assert json.loads(first.stdout)["simulations"]["all-reduce"]["grid"] == 7 * 6
    policy = read_policy("results/tune/policy.json")
    assert policy.collectives["all-reduce"].rules_for("singlerouter-7c7b1").algorithm(8, 1e6) == "unidir-ring"
    assert policy.collectives["broadcast"].labels == ["binomial-tree"]
    assert policy.collectives["all-gather"].labels == ["bruck"]
    assert policy.collectives["barrier"].labels == ["dissemination", "recursive-doubling", "binomial-tree"]
    assert Path("results/tune/figure1.png").stat().st_size > 10_000
    with pytest.warns(parasim.ParaSimWarning, match="no candidate"):
        again = tune(Settings.read(["t.yaml"]))
    assert again.policy == policy
    assert [each.new for each in again.simulations.values()] == [0, 0]


def from_table(tmp_path, text, **keys):
    (tmp_path / "m.csv").write_text(text)
    tuning = tune(Settings.read([], {"tune": {"table": str(tmp_path / "m.csv"), **keys}}))
    return [
        (rule.from_bytes, rule.algorithm)
        for rule in tuning.policy.collectives["all-reduce"].systems["*"].rules
    ]


def test_a_measured_table_with_repeats_and_a_metric_of_its_own(tmp_path):
    text = """Our cluster
Algorithm;Ranks;Size;Time (us);Score
bruck;8;1 kB;0,5;1
bruck;8;1 kB;1,5;1
bruck;8;5 kB;5;1
Unidir-Ring;8;1000;2;2
unidir-ring;8;5000;2;2
"""
    assert from_table(tmp_path, text) == [(0, "bruck"), (pytest.approx(2000, abs=2), "unidir-ring")]
    assert from_table(tmp_path, text, metric="score") == [(0, "bruck")]
    assert from_table(tmp_path, text, metric="score", higher_is_better=True) == [(0, "unidir-ring")]
    with pytest.warns(parasim.ParaSimWarning, match="the rows of bruck are left out"):
        assert from_table(tmp_path, text, library="nccl") == [(0, "unidir-ring")]


def test_rows_of_different_settings_are_not_averaged(tmp_path):
    with pytest.raises(parasim.InputError, match="line 3, column 'processor': it differs from line 2"):
        from_table(tmp_path, "algorithm,ranks,bytes,time,processor\nbruck,8,1,1,A100\nbruck,8,1,2,V100\n")


def test_a_bandwidth_is_made_greatest_and_a_time_never(tmp_path):
    text = "algorithm,ranks,bytes,time,busbw\nbruck,8,1,1,9\ndirect,8,1,9,1\n"
    assert from_table(tmp_path, text, metric="busbw") == [(0, "bruck")]
    assert from_table(tmp_path, text, metric="busbw", higher_is_better=False) == [(0, "direct")]
    with pytest.raises(parasim.InputError, match="needs a `metric`"):
        from_table(tmp_path, text, higher_is_better=True)


@pytest.mark.parametrize(
    "label",
    [
        "null",
        "mesh-ile-published",
        "mesh-1d as_published=true",
        "dissemination",
        "hierarchical across=null",
        "hierarchical ranks_per_node=2 across=dissemination",
    ],
)
def test_an_algorithm_does_not_win_a_table_by_being_wrong(tmp_path, label):
    with pytest.warns(parasim.ParaSimWarning, match=f"rows of {label} are left out"):
        rules = from_table(tmp_path, f"algorithm,ranks,bytes,time\n{label},6,1,1\nbruck,6,1,2\n")
    assert rules == [(0, "bruck")]


def test_an_algorithm_that_is_wrong_at_one_size_wins_at_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(
        "def lazy(schedule):\n"
        "    if schedule.size > 1000:\n"
        "        schedule.send([0, 1], [1, 0], reduce=True)\n"
    )
    keys = {"systems": "ring-2c1", "sizes": [1000, 2000], "algorithms": ["own.py:lazy", "bruck"]}
    with pytest.warns(parasim.ParaSimWarning, match="lazy is no candidate.*not a correct"):
        policy = tune(Settings.read([], {"tune": keys | {"engine": "flow"}})).policy
    assert list(policy.collectives["all-reduce"].labels) == ["bruck"]

    rows = (
        "own.py:lazy,2,1,1,lazy is not a correct all-reduce\nown.py:lazy,2,2,1,\nbruck,2,1,2,\nbruck,2,2,2,\n"
    )
    with pytest.warns(parasim.ParaSimWarning, match="rows of own.py:lazy are left out"):
        assert from_table(tmp_path, f"algorithm,ranks,bytes,time,warnings\n{rows}") == [(0, "bruck")]
    with pytest.warns(parasim.ParaSimWarning, match="rows of own.py:lazy are left out"):
        rules = from_table(tmp_path, "algorithm,ranks,bytes,time\nown.py:lazy,2,1,1\nbruck,2,1,2\n")
    assert rules == [(0, "bruck")]


def test_a_studys_rows_count_for_their_own_collective_and_group(tmp_path):
    (tmp_path / "results.csv").write_text(
        "workload,ranks,algorithm,bytes,finish_max_s,collective,collective_ranks\n"
        "mine,32,bruck,8,2,all-reduce,4\n"
        "barrier group_size=8,32,dissemination,0,1,,\n"
        "allreduce loops=2,32,bruck,8,2,,\n"
    )
    policy = tune(Settings.read([], {"tune": {"table": str(tmp_path / "results.csv")}})).policy
    tuned = {opcode: each.systems["*"].tuned_ranks for opcode, each in policy.collectives.items()}
    assert tuned == {"all-reduce": [4, 32], "barrier": [8]}


def test_a_row_without_its_collective_is_not_taken_for_an_all_reduce(tmp_path):
    with pytest.raises(parasim.InputError, match="line 3: the row names no collective"):
        from_table(tmp_path, "collective,algorithm,ranks,bytes,time\nallgather,bruck,8,1,1\n,bruck,8,2,2\n")


def test_a_studys_row_counts_for_the_algorithm_that_ran_and_only_if_it_was_correct(tmp_path):
    text = (
        "algorithm,ranks,bytes,time,algorithms_used,warnings\n"
        "unidir-ring,6,1,3,all-reduce: unidir-ring,\n"
        "chain,6,1,2,all-reduce: bidir-ring,\n"
        "default,6,1,2,all-reduce: bidir-ring,\n"
        "gone.py:f,6,1,1,all-reduce: gone.py:f,gone.py:f is not a correct all-reduce on 6 ranks\n"
    )
    with pytest.warns(parasim.ParaSimWarning, match="rows of gone.py:f are left out"):
        assert from_table(tmp_path, text) == [(0, "bidir-ring")]


def test_a_win_without_rivals_or_without_a_run_is_said(tmp_path):
    with pytest.warns(parasim.ParaSimWarning, match="rows of bruck span only some of the sizes"):
        from_table(tmp_path, "algorithm,ranks,bytes,time\nbruck,4,1,1\ndirect,4,1,2\ndirect,4,99,3\n")
    with pytest.warns(parasim.ParaSimWarning, match="chooses bruck for all-reduce on 8 ranks"):
        from_table(tmp_path, "algorithm,ranks,bytes,time\nbruck,4,1,1\ndirect,8,1,2\n", policy="static")
