"""A study of training steps: its stacked figure and its rankings."""

import pytest

from parasim.report.figures import plots
from parasim.report.page.details import stretches
from parasim.report.page.findings import find
from parasim.report.points import points_of
from parasim.study.config.plots import Plot

TRAIN = {"kind": "train", "model": "transformer", "layers": 2, "hidden": 256, "heads": 2}


@pytest.mark.filterwarnings("ignore:`sizes` does not apply")
def test_the_parts_of_a_step_are_stacked_up_to_its_time(results_of, output):
    workloads = TRAIN | {"pipeline_parallel": [1, 2]}
    table = results_of(workloads=workloads, systems="dgx-h100", ranks=4, engine="rate")
    output.plots = [Plot(x="pipeline_parallel", y="step_split")]
    plots.draw(table, output)
    figure = output.figures["1"]
    names = [each.get_text() for each in figure.legends[0].get_texts()]
    assert names == ["Computation", "Pipeline bubble", "Pipeline communication", "Data communication"]
    tops = [bar.get_y() + bar.get_height() for bar in figure.axes[0].containers[-1]]
    assert tops == pytest.approx(list(table["step_s"]))


def test_a_stacked_plot_has_no_series():
    with pytest.raises(ValueError, match="takes no `series`"):
        Plot(x="ranks", y="step_split", series="system")


@pytest.fixture
def found(table_of):
    def of(step_s, tokens, fits):
        rates = [each / seconds for each, seconds in zip(tokens, step_s, strict=True)]
        names = [f"m global_batch={each} zero={zero}" for zero, each in enumerate(tokens)]
        columns = {"workload": names, "finish_max_s": step_s, "step_s": step_s, "tokens_per_s": rates}
        return find(points_of(table_of(columns | {"fits": fits})))

    return of


def test_plans_with_different_batches_are_ranked_by_tokens_a_second(found):
    assert found([1, 3], [10, 60], ["true"] * 2).lines == [
        "global_batch=60 zero=1 is the fastest workload option, with 50% less time than global_batch=10 zero=0 "
        "(by tokens a second)."
    ]


def test_a_plan_that_does_not_fit_never_wins(found):
    findings = found([1, 2, 4], [10] * 3, ["false", "true", "true"])
    assert findings.lines[0].startswith(
        "zero=1 is the fastest workload option, with 50% less time than zero=2"
    )
    (stretch,) = stretches(findings.rankings[0].settings)
    assert stretch.cautions == ("Too large for the processor's memory: zero=0.",)
    assert (
        found([1, 2], [10] * 2, ["false", "true"])
        .lines[0]
        .startswith("zero=1 is the only workload option that fits")
    )
    assert found([1, 2], [10] * 2, ["false"] * 2).lines == [
        "No workload option wins, as none fits in memory."
    ]
