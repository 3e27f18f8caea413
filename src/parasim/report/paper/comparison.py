"""Our all-reduce times beside those of the paper's section 4.1."""

from pathlib import Path

import pandas as pd

from parasim.report.selection import split, varying
from parasim.study.results.columns import CONDITION_COLUMNS

# The lists that the paper holds fixed. If a user varies one, each of its values is compared on its own.
FIXED_IN_PAPER = ("workload", *CONDITION_COLUMNS)
_POINT = ["system", "algorithm", "bytes"]


def paper_points() -> pd.DataFrame:
    paper = pd.read_csv(Path(__file__).parent / "reference/paper_section4_1.csv", dtype={"bytes": float})
    return paper.rename(columns={"finish_mean_s": "paper_mean_s"})


def with_paper(points: pd.DataFrame) -> pd.DataFrame:
    """With a column `paper_mean_s`, which is NaN where the paper has no such point."""
    return points.merge(paper_points()[[*_POINT, "paper_mean_s"]], how="left", on=_POINT)


def compare(points: pd.DataFrame) -> pd.DataFrame:
    """Those of our points that the paper has, with their errors."""
    columns = [*_POINT, *FIXED_IN_PAPER, "finish_mean_s", "paper_mean_s"]
    compared = with_paper(points).dropna(subset="paper_mean_s")[columns]
    return compared.assign(error_percent=100 * (compared["finish_mean_s"] / compared["paper_mean_s"] - 1))


def summarise(compared: pd.DataFrame) -> pd.DataFrame:
    """The sizes of the errors, for each setting of the lists that the paper holds fixed."""
    rows = []
    for name, points in split(compared, varying(compared, FIXED_IN_PAPER)) if len(compared) else []:
        errors = points["error_percent"].abs()
        rows.append((name or "all", len(errors), errors.median(), errors.quantile(0.9), errors.max()))
    columns = ["setting", "points", "median_error_percent", "p90_error_percent", "max_error_percent"]
    return pd.DataFrame(rows, columns=columns)
