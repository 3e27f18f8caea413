"""Our all-reduce times beside those of the paper's section 4.1."""

from pathlib import Path

import pandas as pd

from parasim.report.selection import split, varying

# The lists that the paper holds fixed. If a user varies one, each of its values is compared on its own.
FIXED_IN_PAPER = ("workload", "processor", "overrides", "engine_asked")
_POINT = ["system", "algorithm", "bytes"]


def with_paper(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a column `paper_mean_s`, which is NaN where the paper has no such point."""
    paper = pd.read_csv(Path(__file__).parent / "reference/paper_section4_1.csv", dtype={"bytes": float})
    paper = paper[[*_POINT, "finish_mean_s"]].rename(columns={"finish_mean_s": "paper_mean_s"})
    return table.merge(paper, how="left", on=_POINT)


def compare(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the paper's points that the table has, with our mean over seeds and its error."""
    points = with_paper(table).dropna(subset="paper_mean_s").groupby([*_POINT, *FIXED_IN_PAPER], sort=False)
    compared = points.agg(finish_mean_s=("finish_mean_s", "mean"), paper_mean_s=("paper_mean_s", "first"))
    compared["error_percent"] = 100 * (compared["finish_mean_s"] / compared["paper_mean_s"] - 1)
    return compared.reset_index()


def summarise(compared: pd.DataFrame) -> pd.DataFrame:
    """The sizes of the errors, for each setting of the lists that the paper holds fixed."""
    rows = []
    for name, points in split(compared, varying(compared, FIXED_IN_PAPER)) if len(compared) else []:
        errors = points["error_percent"].abs()
        rows.append((name or "all", len(errors), errors.median(), errors.quantile(0.9), errors.max()))
    columns = ["setting", "points", "median_error_percent", "p90_error_percent", "max_error_percent"]
    return pd.DataFrame(rows, columns=columns)
