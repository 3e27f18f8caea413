"""The paper's section 4.3: one stencil under ParaGraph's model and under SuperSim's native one."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parasim.errors import InputError
from parasim.report.figures.axes import colour, wrapped
from parasim.report.figures.output import FigureFolder
from parasim.report.points import points_of, telling_apart
from parasim.report.selection import name_of, varying
from parasim.workloads.generators.grid_stencil import Stencil

_MACHINE = ["system", "processor", "engine_asked"]
_SETTINGS = ["model", "iterations", "bytes_per_flit", "allreduce"]
_SIZES = {"face_size": "face_bytes", "edge_size": "edge_bytes", "corner_size": "corner_bytes"}
_FLIT_OVERRIDE = re.compile(r"\S*/bytes_per_flit=(\d+)")
_REFERENCE_SYSTEM, _REFERENCE_FLIT_BYTES = "torus-4x4c4b2", 128
_REFERENCE_REDUCTION_S = {"paragraph": 1e-8, "native": 0.0}
_MODELS = {"paragraph": "ParaGraph", "native": "native"}
# The title and the place, in inches from the figure's left edge, of each column of text.
_TEXT_COLUMNS = {
    "case": ("", 0.1),
    "model": ("Model", 1.95),
    "iterations": ("Iterations", 2.8),
    "bytes_per_flit": ("Flit (B)", 3.55),
    "allreduce": ("All-reduce", 4.15),
}
_WIDTH, _BARS_LEFT, _ROW_HEIGHT = 9.5, 5.3, 0.42  # inches


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    cases = tabulate(table)
    output.write_table("table.csv", cases)
    for model, rows in cases.groupby("model", sort=False):
        output.record("1", str(model), rows["case"], rows["total_s"])
    output.save("1", _figure(cases, output.title))


def tabulate(table: pd.DataFrame) -> pd.DataFrame:
    """A row a case: its settings, when its last rank ends (the mean over seeds), and SuperSim's time."""
    reference = pd.read_csv(Path(__file__).parent / "reference/supersim_stencil.csv")
    points = points_of(table, last_rank=True)
    others = varying(points, _MACHINE)
    others += telling_apart(points, ["sweeps", *others])
    rows = []
    for _, point in points.iterrows():
        settings, is_comparable = _settings(point)
        same = reference[(reference[list(settings)] == pd.Series(settings)).all(axis=1) & is_comparable]
        rows.append(
            {
                "case": ", ".join(filter(None, [point["sweeps"], name_of(point, others)])),
                **{key: settings[key] for key in _SETTINGS},
                "seeds": point["seeds"],
                "total_s": point["time_s"],
                "total_std_s": point["std_s"],
                "supersim_total_s": same["total_ps"].mean() * 1e-12,  # its runs differ only in the seed
            }
        )
    cases = pd.DataFrame(rows)
    cases["error_percent"] = 100 * (cases["total_s"] / cases["supersim_total_s"] - 1)
    # Against the native case of the same machine, if there is just one.
    native = points[cases["model"] == "native"].drop_duplicates(_MACHINE, keep=False)
    cases["times_native"] = (
        cases["total_s"] / points[_MACHINE].merge(native, how="left", on=_MACHINE)["time_s"]
    )
    return cases


def _stencil(label: str) -> Stencil | None:
    """The stencil that a table calls so, unless it has a name of its own."""
    kind, _, options = re.sub(r"[][]", "", label).partition(" ")
    try:
        return (
            Stencil.from_label(options + " ranks=1" * ("grid=" not in options)) if kind == "stencil" else None
        )
    except InputError:
        return None


def _settings(row: pd.Series) -> tuple[dict[str, Any], bool]:
    """As the reference names them, and whether the point differs from SuperSim's runs in nothing else."""
    is_same_system, flit = row["system"] == _REFERENCE_SYSTEM, _FLIT_OVERRIDE.search(row["overrides"])
    settings = {"model": row["workload"], "iterations": "", "allreduce": row["algorithm"]}
    settings["bytes_per_flit"] = int(flit[1]) if flit else _REFERENCE_FLIT_BYTES if is_same_system else ""
    stencil = _stencil(row["workload"])
    if stencil is None:
        return settings, False
    settings |= {"model": stencil.model, "iterations": stencil.iterations}
    settings |= {column: getattr(stencil, key) for key, column in _SIZES.items()}
    if stencil.model == "native":
        settings["allreduce"] = "dissemination"
    is_same_work = (
        stencil.model_fields_set <= {"ranks", "model", "iterations", "reduction_s", *_SIZES}
        and stencil.reduction_s == _REFERENCE_REDUCTION_S[stencil.model]
    )
    changes = _FLIT_OVERRIDE.sub("", row["overrides"]).strip() + row["processor"] + row["faults"]
    return settings, is_same_work and is_same_system and not changes


def _figure(cases: pd.DataFrame, title: str) -> Figure:
    height = 1.75 + _ROW_HEIGHT * len(cases)
    figure = Figure(figsize=(_WIDTH, height))
    figure.set_layout_engine("none")
    axes = figure.add_axes(
        (_BARS_LEFT / _WIDTH, 0.95 / height, 0.98 - _BARS_LEFT / _WIDTH, 1 - 1.75 / height)
    )
    figure.suptitle(title, y=1 - 0.12 / height, va="top")
    _draw_bars(axes, cases)
    _draw_settings(axes, cases)
    note = "Bold marks what differs from the row above. × is the time over that of the native model."
    figure.text(0.1 / _WIDTH, 0.15 / height, note, fontsize=8)
    return figure


def _draw_bars(axes: Axes, cases: pd.DataFrame) -> None:
    times, theirs = cases["total_s"] * 1e6, cases["supersim_total_s"] * 1e6
    axes.barh(cases.index, times, 0.6, color=[colour(model == "native") for model in cases["model"]])
    if theirs.notna().any():
        marks: dict[str, Any] = {
            "marker": "|",
            "markersize": 20,
            "markeredgewidth": 1.5,
            "color": "black",
            "linestyle": "",
        }
        axes.plot(theirs, cases.index, label="measured on SuperSim", **marks)
        axes.figure.legend(loc="lower right", markerscale=0.5, handlelength=0.8, frameon=True)
    ends = pd.concat([times, theirs], axis=1).max(axis=1)
    for row, (time, ratio, end) in enumerate(zip(times, cases["times_native"], ends, strict=True)):
        text = f"{time:.3g} µs" + (f"  ({ratio:.2f}×)" if pd.notna(ratio) else "")
        axes.annotate(text, (end, row), (6, 0), textcoords="offset points", va="center")
    axes.set(xlim=(0, 1.42 * ends.max() or 1), ylim=(len(cases) - 0.5, -0.5), yticks=[])
    axes.set_xlabel("Time until the last rank ends (µs)")


def _draw_settings(axes: Axes, cases: pd.DataFrame) -> None:
    """The table beside the bars."""
    for column, (heading, left) in _TEXT_COLUMNS.items():
        place: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
        x = (left / _WIDTH - axes.get_position().x0) / axes.get_position().width
        axes.text(x, -0.85, heading, color="0.35", **place)
        values = cases[column].tolist()
        for row, value in enumerate(values):
            has_changed = column != "case" and row > 0 and value != values[row - 1]
            text = wrapped(str(_MODELS.get(value, value)), 26 if column == "case" else 14)
            axes.text(x, row, text, fontweight="bold" if has_changed else "normal", **place)
