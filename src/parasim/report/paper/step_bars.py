"""The bars of the paper's figures 9 to 12, from a study's table, each with the paper's value if it has one."""

import re
from pathlib import Path

import pandas as pd

from parasim.report.points import points_of
from parasim.report.selection import name_of, varying
from parasim.study.results.columns import CONDITION_COLUMNS
from parasim.study.results.table import in_sweep

ROOFLINE, TRACED, TRACE = "ParaGraph + compute roofline", "ParaGraph + compute trace", "Trace"
TRACED_SHARE, SIMULATED_SHARE = "AllReduce fraction", "Simulated fraction"
PAPER_NAMES = {
    "ring-2d-grid": "Ring",
    "mesh-sle-published": "Mesh-SLE",
    "mesh-sle": "Mesh-SLE, corrected",
    "torus-ile": "Torus-ILE",
}
_SETTINGS = [*CONDITION_COLUMNS]  # each combination gets a panel
_APP = ["workload", "bytes"]
_FACTS = [
    "program_compute_s",
    "traced_ranks",
    "traced_compute_s",
    "traced_communication_s",
    "roofline_compute_s",
]
_IN_PAPER = ["figure", "quantity", "trace", "system", "algorithm"]
_PAPER_TORUS = re.compile(r"torus-(\d+x\d+)c2b4")


def bars_of(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each bar: `figure`, `setting`, `series`, `app`, our mean over seeds `ours`, and `paper`."""
    settings = varying(table, _SETTINGS)
    of_9, of_10, of_12 = (
        _with_times(points_of(_rows_of(f"figure{number}", table)), settings) for number in (9, 10, 12)
    )
    bars = pd.concat(
        [_step_times(of_9), _communication_over_trace(of_10), _shares(of_9), _communication_times(of_12)]
    )
    # The bar of a trace comes with each point that simulates it.
    bars = bars[["setting", "series", "app", "processor", "traced_ranks", "ranks", *_IN_PAPER, "ours"]]
    bars = bars.drop_duplicates()
    apps = [name_of(row, _APP) for _, row in table.drop_duplicates(_APP).iterrows()]
    places = {app: place for place, app in enumerate(apps)}
    bars = bars.sort_values("app", key=lambda apps: apps.map(places), kind="stable")
    paper = pd.read_csv(
        Path(__file__).parent / "reference/paper_section4_2.csv",
        dtype=dict.fromkeys(_IN_PAPER, str),
        keep_default_na=False,
    )
    bars = bars.merge(paper, how="left", on=_IN_PAPER)
    return bars.assign(paper=bars["paper"].where(bars["processor"].isin(["", "TPUv3"])))


def compare(bars: pd.DataFrame) -> pd.DataFrame:
    """The bars that the paper has. Figures 9 and 11 are judged in points, 10 and 12 relative to the paper."""
    compared = bars.dropna(subset="paper")
    in_points = compared["figure"].isin(["9", "11"])
    difference = compared["ours"] - compared["paper"]
    return compared[["figure", "setting", "series", "app", "ours", "paper"]].assign(
        error=difference.where(in_points, 100 * difference / compared["paper"]),
        error_unit=in_points.map({True: "points", False: "percent"}),
    )


def summarise(bars: pd.DataFrame) -> pd.DataFrame:
    """The sizes of each figure's errors, and in how many groups of bars the algorithms rank as in the paper."""
    rows = []
    bars = bars.sort_values("figure", key=lambda numbers: numbers.astype(int), kind="stable")
    for (figure, setting), of_figure in bars.dropna(subset="paper").groupby(
        ["figure", "setting"], sort=False
    ):
        compared = compare(of_figure)
        errors, unit = compared["error"].abs(), compared["error_unit"].iloc[0]
        agreements = [
            group["ours"].rank().equals(group["paper"].rank())
            for _, group in of_figure.groupby(["app", "system"])
            if group["algorithm"].nunique() > 1
        ]
        ranked = len(agreements), sum(agreements)
        rows.append((figure, setting, len(errors), errors.median(), errors.max(), unit, *ranked))
    columns = ["figure", "setting", "bars", "median_error", "max_error", "error_unit"]
    return pd.DataFrame(rows, columns=[*columns, "rankings", "rankings_as_in_paper"])


def _with_times(table: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    table = table.reindex(columns=list(dict.fromkeys([*table.columns, *_FACTS, "trace"])))
    # Where the program's own compute is not known, the busy time stands in, which includes the reductions.
    compute_s = table["program_compute_s"].fillna(table["compute_mean_s"])
    traced_s = table["traced_compute_s"] + table["traced_communication_s"]
    # A profile gives all ranks the same work, and goes by the mean over ranks as the paper's other times do.
    step_s = table["finish_mean_s"].where(traced_s > 0, table["time_s"])
    return table.assign(
        step_s=step_s,
        communication_s=(step_s - compute_s).clip(lower=0),
        traced_s=traced_s,
        trace=table["trace"].astype(object).fillna(""),
        app=[name_of(row, _APP) for _, row in table.iterrows()],
        setting=[name_of(row, settings) for _, row in table.iterrows()],
        quantity="",
    )


def _rows_of(sweep: str, table: pd.DataFrame) -> pd.DataFrame:
    """A study without that sweep gives the figure all its points."""
    rows = in_sweep(table, sweep)
    return rows if len(rows) else table


def _step_times(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["traced_s"] > 0].assign(figure="9")
    points = _point_names(rows, varying(rows, ["system", "algorithm"]))
    simulated = [
        rows.assign(
            quantity=quantity,
            series=[", ".join(filter(None, [quantity, point])) for point in points],
            ours=100 * (rows[compute] + rows["communication_s"]) / rows["traced_s"],
        )
        for quantity, compute in ((ROOFLINE, "roofline_compute_s"), (TRACED, "traced_compute_s"))
    ]
    return pd.concat([*simulated, _of_trace(rows, TRACE).assign(ours=100.0)])


def _communication_over_trace(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["traced_communication_s"] > 0]
    series = _point_names(rows, [*varying(rows, ["system"]), "algorithm"])
    return rows.assign(
        figure="10", series=series, ours=100 * rows["communication_s"] / rows["traced_communication_s"]
    )


def _shares(rows: pd.DataFrame) -> pd.DataFrame:
    """Of the trace; for an app that has none, of the simulated step."""
    has_trace = rows["traced_s"] > 0
    traced, others = _of_trace(rows[has_trace], TRACED_SHARE), rows[~has_trace & (rows["step_s"] > 0)]
    points = _point_names(others, ["system", "algorithm"])
    return pd.concat(
        [
            traced.assign(ours=100 * traced["traced_communication_s"] / traced["traced_s"]),
            others.assign(
                series=[f"{SIMULATED_SHARE}, {point}" for point in points],
                ours=100 * others["communication_s"] / others["step_s"],
            ),
        ]
    ).assign(figure="11")


def _communication_times(rows: pd.DataFrame) -> pd.DataFrame:
    series = _point_names(rows, ["system", "algorithm"])
    return rows.assign(figure="12", series=series, ours=rows["communication_s"])


def _of_trace(rows: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """For a bar that no simulation has a part in."""
    return rows.assign(
        quantity=quantity, series=quantity, system="", algorithm="", ranks=rows["traced_ranks"]
    )


def _point_names(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    def name(column: str, value: str) -> str:
        if column == "algorithm":
            return PAPER_NAMES.get(value, value)
        return match[1] if (match := _PAPER_TORUS.fullmatch(value)) else value

    return [" ".join(name(column, row[column]) for column in columns) for _, row in rows.iterrows()]
