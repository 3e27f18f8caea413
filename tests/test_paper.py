"""The README's claim about the paper's section 4.1, on the points of that study that are quick to simulate."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import parasim

RANKS, SIZES = 32, [1e4, 1e5, 1e6]
LARGER_SYSTEMS = ["torus-8x8c2b4", "torus-16x16c2b4"]


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
def test_the_errors_against_the_paper_are_within_those_that_the_readme_states(claimed_errors):
    config = yaml.safe_load((Path(__file__).parents[1] / "config/config.yaml").read_text(encoding="utf-8"))
    (values,) = Path(parasim.__file__).parent.rglob("paper_section4_1.csv")
    paper = pd.read_csv(values)
    median, largest = claimed_errors(f"at the {len(paper)} points of the paper")

    errors = []
    for point in paper[paper.bytes.isin(SIZES) & ~paper.system.isin(LARGER_SYSTEMS)].itertuples():
        graph = parasim.workloads.allreduce(RANKS, point.bytes)
        ours = [
            parasim.simulate(graph, point.system, point.algorithm, seed=seed).finish_s
            for seed in config["studies"]["section4_1"]["seeds"]
        ]
        errors.append(100 * abs(np.mean(ours) / point.finish_mean_s - 1))
    print(f"{len(errors)} points: median {np.median(errors):.2f}%, largest {max(errors):.2f}%")
    assert len(errors) == 51
    assert np.median(errors) < median
    assert max(errors) < largest
