"""Prices in a study, the front and the cheapest design."""

import random

import pytest

from parasim.errors import InputError, ParaSimWarning
from parasim.report.designs import front
from parasim.report.figures import plots
from parasim.report.page.findings import find
from parasim.report.page.study_page import write_page
from parasim.report.points import points_of
from parasim.study.config.plots import Plot
from parasim.study.run.stages import Bench

TWO = ["ring-6", "singlerouter-6"]


def test_other_prices_give_other_columns_without_a_simulation(results_of, monkeypatch, tmp_path):
    assert "cost" not in results_of(systems=TWO)
    monkeypatch.delattr(Bench, "simulate")
    prices = {"switch": 100, "copper_link": {"cost": 1, "power_w": 2}, "note": "<b>guesses"}
    table = results_of(systems=TWO, prices=prices)
    assert table[["switches", "cost", "power_w"]].to_numpy().tolist() == [[6, 612, 24], [1, 106, 12]]
    page = write_page(tmp_path).path.read_text()
    assert "Prices: &lt;b&gt;guesses; no cost for devices, ports, nics, optical links;" in page


def test_what_planning_says_of_prices(results_of):
    with pytest.warns(ParaSimWarning, match="plot 1 will be empty: cost needs your prices.*`prices: {sw"):
        results_of(plots={"x": "cost"})
    with pytest.warns(ParaSimWarning, match="different link rates, but the same `prices`"):
        results_of(processors=["TPUv2", "TPUv3"], prices={"nic": 1})
    with pytest.raises(InputError, match="different `prices`"):
        results_of(sweeps={"a": {"prices": {"nic": 1}}, "b": {"prices": {"nic": 2}}})


def test_the_front_is_what_no_design_dominates():
    draw = random.Random(1)
    for _ in range(50):
        pairs = {(draw.randint(1, 6), draw.randint(1, 6)) for _ in range(10)}
        best = sorted(a for a in pairs if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in pairs))
        rows = [{"cost": cost, "time_s": time, "tokens_per_s": 1 / time} for cost, time in pairs]
        for result in ("time_s", "tokens_per_s"):
            assert [(row["cost"], row["time_s"]) for row in front(rows, "cost", result)] == best


def design(system, cost, time_s, tokens=1000, **more):
    step = {"step_s": time_s, "tokens_per_s": tokens / time_s, "fits": "true", "bytes": float("nan")}
    return {"workload": "gpt", "system": system, "cost": cost, "finish_max_s": time_s} | step | more


DESIGNS = [
    design("gold", 200, 1.0),
    design("fast", 100, 1.0001),
    design("dominated", 90, 1.5),
    design("good", 60, 1.04, ranks=2, workload="gpt tensor_parallel=2"),
    design("slow", 30, 1.2),
    design("too large", 1, 0.5, fits="false"),
    design("smaller batch", 2, 0.5, tokens=500),
    design("smaller model", 3, 0.5, workload="gpt layers=1"),
    design("other engine", 4, 0.5, engine_asked="flow"),
]


@pytest.fixture
def designs(table_of):
    return table_of([{"ranks": 4, "engine_asked": "rate"} | row for row in DESIGNS])


@pytest.mark.parametrize(
    ("within", "claim"),
    [
        (0.05, "good, gpt tensor_parallel=2, 2 ranks, which costs 40% less than the fastest and takes 4.00%"),
        (0.25, "slow, gpt, 4 ranks, which costs 70% less"),
        (0.01, "fast, gpt, 4 ranks, and none is faster"),
    ],
)
def test_the_cheapest_design_is_chosen_among_those_of_the_same_work(designs, within, claim):
    assert f"within {within:.0%} of the best time is {claim}" in find(points_of(designs), (), within).headline


def test_a_collective_on_fewer_ranks_is_other_work(table_of):
    rows = [{"system": f"ring-{n}", "ranks": n, "cost": n, "finish_max_s": n} for n in (4, 8)]
    assert find(points_of(table_of(rows))).cheapest is None


def test_a_plot_against_cost_marks_the_front(designs, output):
    output.plots = [Plot(x="cost", y="step_s", series="system")]
    plots.draw(designs, output)
    marked = [(x, y) for _, series, x, y in output.plotted if series.startswith("front")]
    assert marked == [(30, 1.2), (60, 1.04), (100, 1.0001), (200, 1.0)]
    (line,) = (each for each in output.figures["1"].axes[0].lines if each.get_drawstyle() == "steps-post")
    assert list(zip(*line.get_data(), strict=True)) == marked
