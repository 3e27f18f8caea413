"""report.html: a study on one page, from the files in its folder."""

import base64
import re
import struct
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from parasim.errors import InputError
from parasim.io.files import SPREADSHEET_ESCAPE, read_bytes, read_text
from parasim.io.units import format_size, format_time
from parasim.report.figures.figure_sets import find_figure_set
from parasim.report.page.captions import captions_of
from parasim.report.page.details import peaks, stretches
from parasim.report.page.findings import find
from parasim.report.page.markup import write_html
from parasim.report.page.stored import read_study
from parasim.report.saturation import is_all_traffic
from parasim.report.selection import varying
from parasim.report.what_ran import is_wrong
from parasim.study import layout
from parasim.study.results.columns import POINT_COLUMNS

_MOST_ROWS = 100_000
_MOST_DETAILS = 2000  # rows of a table that is written out as HTML
_ALWAYS_SHOWN = ("system", "algorithm", "finish_mean_s", "finish_max_s")
_SHOWN_OF_TRAFFIC = ("system", "latency_s", "delivered_rate", "saturated")
_SHOWN_IF_VARYING = (
    *POINT_COLUMNS,
    "seed",
    "busbw_gb_per_s",
    "bound_share",
    "warnings",
    "cost",
    "job1_slowdown",
    "job2_slowdown",
)
_OFFERED_AS_CHOICES = (*POINT_COLUMNS, "seed")
_MOST_CHOICES = 200
_PIXELS_A_DOT = 0.56  # from a figure's dots to the page's pixels, so that its text matches the page's


class Page(NamedTuple):
    path: Path
    findings: list[str]  # a line of plain text for each ranking


def write_page(folder: Path, doubts: Sequence[str] = ()) -> Page:
    record, table, points = read_study(folder)
    warnings = Counter(line for text in table.get("warnings", []) for line in text.splitlines())
    figure_set = find_figure_set(record.figures, len(record.plots))
    # Without a record nothing tells the study's files from those that an earlier config left.
    files = figure_set.files if record.figures else sorted(path.name for path in folder.iterdir())
    present = {name: folder / name for name in files if (folder / name).is_file()}
    pictures = [path for name, path in present.items() if re.fullmatch(r"figure\d+\.png", name)]
    pictures.sort(key=lambda path: int(path.stem.removeprefix("figure")))
    spread = folder / f"{Path(layout.SUMMARY).name}.png"
    findings = find(points, record.failures, record.cheapest_within)
    path = write_html(
        folder / layout.PAGE,
        "report.html.j2",
        record=record,
        doubts=doubts,
        runs=len(table),
        findings=findings,
        details=[list(islice(stretches(each.settings), _MOST_DETAILS + 1)) for each in findings.rankings],
        peaks=peaks(findings.points),
        most_details=_MOST_DETAILS,
        wrong=list(points.loc[~points["is_correct"], "algorithm_ran"].unique()),
        captions=captions_of(record, findings.points),
        by_last_rank=set(points["by_last_rank"]),
        figures={path.stem.removeprefix("figure"): _picture(path) for path in pictures},
        spread=_picture(spread) if spread.exists() and not is_all_traffic(points) else None,
        agreement=_small_table(present.get("comparison_summary.csv")),
        caveat=figure_set.caveat,
        cases=_small_table(present.get("table.csv")),
        listing=read_text(present["collectives.txt"]) if "collectives.txt" in present else "",
        # Wrong results have a notice of their own, so the notice of warnings quotes another.
        warnings=sorted(warnings.most_common(), key=lambda counted: is_wrong("", counted[0])),
        seeds=sorted(set(table["seed"])),
        engines=list(table["engine"].unique()),
        columns=_columns(table.head(_MOST_ROWS)),
        most_rows=_MOST_ROWS,
    )
    return Page(path, [" ".join(line.split()) for line in findings.lines])


def _picture(path: Path) -> dict[str, Any]:
    content = read_bytes(path)
    if not content.startswith(b"\x89PNG") or len(content) < 24:
        raise InputError(f"{path}: not a PNG file. Delete it and run the study again")
    (dots,) = struct.unpack_from(">I", content, 16)
    return {"data": base64.b64encode(content).decode(), "width": round(dots * _PIXELS_A_DOT)}


def _small_table(path: Path | None) -> list[list[str]]:
    """The heading and the rows of a CSV file, as a reader wants them. Empty if it has no row."""
    if path is None or not read_text(path).strip():
        return []
    table = pd.read_csv(path, keep_default_na=False, na_values=[""]).dropna(axis="columns", how="all")
    rows = [
        [SPREADSHEET_ESCAPE.sub("", _label(str(name), value)) for name, value in row.items()]
        for row in table.to_dict("records")
    ]
    return [[name.removesuffix("_s").replace("_", " ") for name in table.columns], *rows] if rows else []


def _columns(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each column as its distinct values in order, and each row's place among them: small, and quick to sort."""
    columns = []
    has_names = "system_name" in table and not table["system_name"].equals(table["system_family"])
    shown = _SHOWN_OF_TRAFFIC if is_all_traffic(table) else _ALWAYS_SHOWN
    always_shown = (*shown, *["system_name"] * has_names)
    for name in sorted(table.columns, key=lambda name: name == "warnings"):  # the widest goes last
        places, values = pd.factorize(table[name], sort=True)
        if not (labels := [_label(name, value) for value in values]) or labels == [""]:
            continue
        if name == "bytes" and len(set(labels)) < len(labels):
            labels = [f"{value:,.15g} B" for value in values]
        differs = bool(varying(table, [name]))
        columns.append(
            {
                "name": name,
                "labels": labels,
                "places": places.tolist(),  # -1 for an empty cell
                "isNumber": pd.api.types.is_numeric_dtype(table[name]),
                "isMain": name in always_shown or (name in _SHOWN_IF_VARYING and differs),
                "hasChoices": name in _OFFERED_AS_CHOICES and differs and len(labels) <= _MOST_CHOICES,
            }
        )
    return columns


def _label(column: str, value: object) -> str:
    if not isinstance(value, int | float):
        return str(value)
    if pd.isna(value):
        return ""
    if column.endswith("_s") and not column.endswith("_per_s"):
        return format_time(value)
    if column.endswith("bytes"):
        return format_size(value)
    return str(int(value)) if float(value).is_integer() else f"{value:.4g}"
