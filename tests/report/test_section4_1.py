from pathlib import Path

import pandas as pd
import pytest

from parasim.report.paper import comparison, section4_1
from parasim.report.paper.crossovers import crossovers


@pytest.fixture
def papers_table(table_of):
    """The paper's own values in the place of results."""
    paper = pd.read_csv(
        Path(comparison.__file__).parent / "reference/paper_section4_1.csv", dtype={"bytes": float}
    )
    sweeps = [
        "; ".join(f"figure{name.split('-')[0]}" for name in names.split()) for names in paper["figures"]
    ]
    return table_of(paper.assign(sweeps=sweeps))


def test_the_papers_points_give_the_papers_figures(papers_table, output, test_data):
    section4_1.draw(papers_table, output)
    expected = pd.read_csv(test_data / "reference/paper_figures.csv").query("figure.str.match('[578]')")
    ours = {
        (figure, series, x if isinstance(x, str) else f"{x:.4g}"): y
        for figure, series, x, y in output.plotted
    }
    theirs = {
        (figure, series, x if "BW" in x else f"{float(x):.4g}"): y
        for figure, series, x, y in expected[["figure", "series", "x", "y"]].itertuples(index=False)
    }
    assert ours == pytest.approx(theirs, rel=1e-4)


def test_each_setting_is_compared_and_drawn_on_its_own(papers_table, output):
    few = papers_table.head(10)
    slower = few.assign(
        processor="A100", finish_mean_s=few["finish_mean_s"] * [1 + k / 100 for k in range(10)]
    )
    section4_1.draw(pd.concat([few.assign(processor="TPUv3"), slower]), output)
    summary = pd.read_csv(output.folder / "comparison_summary.csv", index_col="setting")
    assert list(summary.loc["TPUv3"]) == [10, 0, 0, 0]
    assert list(summary.loc["A100"]) == pytest.approx([10, 4.5, 8.1, 9])
    assert len(output.figures["5"].axes) == 2


@pytest.mark.parametrize("algorithms", [["torus-sle", "torus-ile"], ["bruck", "torus-ile", "torus-sle"]])
def test_the_papers_crossover_does_not_depend_on_our_sweep(table_of, output, algorithms):
    rows = [
        {"algorithm": algorithm, "bytes": size, "finish_mean_s": size if algorithm == "torus-sle" else 5e5}
        for algorithm in algorithms
        for size in (5e4, 3e5, 1e6, 3e6)
    ]
    section4_1.draw(table_of(rows).assign(system="torus-4x4c2b4", sweeps="figure7b", finish_std_s=0), output)
    (star,) = output.figures["7"].axes[0].artists[0].get_texts()
    assert star.get_text().endswith(": 500 kB (paper: 352 kB)")


def test_crossovers_of_straight_pieces():
    level = pd.Series({0: 1.0, 4: 1.0, 6: 1.0, 8: 1.0})
    assert crossovers(pd.Series({0: 0.0, 4: 4.0, 8: 0.0}), level) == [(1, 1), (7, 1)]
    assert crossovers(pd.Series({0: 0.0, 4: 1.0, 8: 0.0}), level) == []
