"""The figures of a study's `plots`, or the default one."""

import matplotlib as mpl
import pandas as pd

from parasim.errors import InputError
from parasim.report.figures.chart import Chart, chart_of, words
from parasim.report.figures.default_plot import default_plot
from parasim.report.figures.drawing import figure_of
from parasim.report.figures.output import FigureFolder, blank_figure
from parasim.report.points import options_of, points_of, range_over_seeds, rows_of_points
from parasim.study.config.plots import Plot
from parasim.study.plots.rows import Row, selected, short_name
from parasim.study.results.columns import JOB_MEASURES, NUMBERED_JOBS


def draw(table: pd.DataFrame, output: FigureFolder) -> None:
    points = points_of(table)
    options, files = options_of(points), _short_file_names(points)
    for number, plot in enumerate(output.plots or [default_plot(rows_of_points(points), options)], start=1):
        try:
            rows = _rows_of_jobs(plot, table) if plot.shows_jobs else _rows_for(plot, table, points)
            chart = chart_of(plot, rows, options)
        except InputError as error:  # the results decide it, and one plot must not cost the others
            output.remarks.append(f"figure{number} is empty: {error}")
            output.save(str(number), blank_figure(f"Nothing to draw: {error}."))
            continue
        _record(chart, str(number), output)
        if files:  # figures.csv keeps their paths, as results.csv does
            chart = chart_of(plot, [_renamed(row, files) for row in rows], options)
        output.remarks += [f"figure{number}: {remark}" for remark in chart.remarks]
        if cut := chart.shown()[2]:
            output.remarks.append(f"figure{number}: {cut}. `plots` can choose others")
        with mpl.rc_context({"font.size": 8, "lines.markersize": 4}):
            output.save(str(number), figure_of(chart, plot.title or output.title))


def _short_file_names(points: pd.DataFrame) -> dict[str, str]:
    """By path, for the files that have no `name` and would not then share one with another entry."""
    entries = points["system_name"].drop_duplicates()
    short = entries.mask(entries.isin(points["system_family"]), entries.map(short_name))
    is_renamed = (short != entries) & ~short.duplicated(keep=False)
    return dict(zip(entries[is_renamed], short[is_renamed], strict=True))


def _renamed(row: Row, names: dict[str, str]) -> Row:
    path = row["system_name"]
    name = names.get(path, path)
    return row | {"system_name": name, "system_title": row["system_title"].replace(path, name, 1)}


def _rows_of_jobs(plot: Plot, runs: pd.DataFrame) -> list[Row]:
    """A row for each job of each point."""
    if NUMBERED_JOBS[0] not in runs:
        raise InputError("no workload is of the kind `together`")
    rows = []
    for job in runs.columns.intersection(NUMBERED_JOBS):
        own = runs[runs[job] != ""]
        own = own.rename(columns={name.replace("job", job): name for name in ("job", *JOB_MEASURES)})
        rows += _rows_for(plot, own, points_of(own))
    return rows


def _rows_for(plot: Plot, runs: pd.DataFrame, points: pd.DataFrame) -> list[Row]:
    """Seeds stay apart if the plot shows them, and only those that it chooses are averaged."""
    if "seed" in plot.where:
        seeds = [
            row["seed"]
            for row in selected(
                rows_of_points(runs[["seed"]].drop_duplicates()), {"seed": plot.where["seed"]}
            )
        ]
        runs = runs[runs["seed"].isin(seeds)]
        if runs.empty:
            return []
        points = points_of(runs).assign(seed=seeds[0])  # so that `where` holds for the mean too
    if not plot.shows_seeds:
        return rows_of_points(points.assign(**range_over_seeds(runs, points, plot.y_column)))
    alone = [(own, points_of(own).assign(seed=seed)) for seed, own in runs.groupby("seed", sort=False)]
    return [
        row
        for own, each in alone
        for row in rows_of_points(each.assign(**range_over_seeds(own, each, plot.y_column)))
    ]


def _record(chart: Chart, number: str, output: FigureFolder) -> None:
    for panel_key, panel in chart.panels.items():
        figure = f"{number} {words(chart.panel_columns, panel_key)}".strip()
        for key, marks in panel.items():
            xs = [mark.x if isinstance(mark.x, int | float) else chart.x_name(mark.x) for mark in marks]
            output.record(figure, words(chart.plot.series, key) or "all", xs, (mark.y for mark in marks))
        for number_of_front, marks in enumerate(chart.fronts.get(panel_key, ()), start=1):
            output.record(
                figure, f"front {number_of_front}", (each.x for each in marks), (each.y for each in marks)
            )
