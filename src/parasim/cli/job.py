"""`parasim job`: what the workflow's rules call. Each imports only what it needs, as there are many jobs."""

import atexit
import gc
import json
from pathlib import Path
from typing import Any

import click

from parasim.io.files import write_file
from parasim.study import layout
from parasim.study.results.columns import CHEAPEST_WITHIN
from parasim.study.run.guard import Guard

_PATH = click.Path(path_type=Path)


@click.group()
def command() -> None:
    """The jobs of the workflow."""
    # Most jobs are short, and searching the libraries' objects for garbage would take a fifth of their time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _supervised(retries_left: int) -> Guard:
    """Call this before the libraries are loaded, so that the supervisor stays small."""
    guard = Guard(will_retry=retries_left > 0)
    guard.supervise()
    return guard


def best_plan(*arguments: Any) -> dict[str, Any]:
    from parasim.search.plans import search

    return search.best_plan(*arguments)


@command.command("build-graphs")
@click.option("--retries-left", default=0)
@click.argument("order")
def build_graphs(retries_left: int, order: str) -> None:
    guard = _supervised(retries_left)
    from parasim.study.run import jobs
    from parasim.study.run.orders import Order

    jobs.build_graphs(Order.read(order), guard, best_plan)


@command.command()
@click.option("--retries-left", default=0)
@click.option("--estimate/--no-estimate")
@click.argument("order")
@click.argument("output", type=_PATH)
def translate(retries_left: int, estimate: bool, order: str, output: Path) -> None:
    guard = _supervised(retries_left)
    from parasim.study.run import jobs
    from parasim.study.run.orders import Order

    jobs.translate(Order.read(order), output, guard, estimate)


@command.command()
@click.option("--retries-left", default=0)
@click.argument("order")
@click.argument("output", type=_PATH)
def simulate(retries_left: int, order: str, output: Path) -> None:
    write_file(output, "")
    guard = _supervised(retries_left)
    from parasim.study.run import jobs
    from parasim.study.run.orders import Order

    jobs.simulate(Order.read(order), output, guard, best_plan)


@command.command("fetch-example")
@click.option("--url", default="")
@click.option("--folder")
@click.argument("path")
def fetch_example(url: str, folder: str | None, path: str) -> None:
    from parasim.study.config import hlo_examples

    hlo_examples.fetch(hlo_examples.examples()[path], url, folder)


@command.command("compile")
@click.argument("order")
def compile_kernels(order: str) -> None:
    from parasim.study.run import kernels
    from parasim.study.run.orders import Order

    kernels.compile_for(Order.read(order).series[0].setup)


@command.command()
@click.option("--recipe", default="")
@click.argument("order")
@click.argument("output", type=_PATH)
def aggregate(recipe: str, order: str, output: Path) -> None:
    from parasim.study.results import outcomes, table
    from parasim.study.results.seals import sealing
    from parasim.study.run.orders import Order

    study = Order.read(order)
    logs = [path for path in map(Path, study.inputs) if path.match(layout.OUTCOMES.format(name="*"))]
    rows = outcomes.write_rows(study.series, logs, output.parent.name, recipe)
    with sealing([output], recipe, [rows]):
        table.aggregate([rows], output)


@command.command()
@click.option("--recipe", default="")
@click.argument("output", type=_PATH)
@click.argument("series", type=_PATH, nargs=-1)
def summarise(recipe: str, output: Path, series: tuple[Path, ...]) -> None:
    from parasim.report.figures.summary import write_summary
    from parasim.study.results.seals import sealing

    with sealing([output, output.with_suffix(".png")], recipe, series):
        write_summary(series, output)


@command.command()
@click.option("--recipe", default="")
@click.option("--plots", type=json.loads, default="[]")
@click.option("--within", default=CHEAPEST_WITHIN)
@click.argument("figures")
@click.argument("name")
@click.argument("title")
@click.argument("settings")
@click.argument("results", type=_PATH)
@click.argument("spread", type=_PATH)
@click.argument("series", type=_PATH, nargs=-1)
def plot(
    recipe: str,
    plots: list[dict[str, Any]],
    within: float,
    figures: str,
    name: str,
    title: str,
    settings: str,
    results: Path,
    spread: Path,
    series: tuple[Path, ...],
) -> None:
    from parasim.report.figures.figure_sets import find_figure_set
    from parasim.report.figures.output import draw_figures
    from parasim.report.page.study_page import write_page
    from parasim.study.results.record import Record
    from parasim.study.results.seals import sealing

    folder, files = results.parent, [*find_figure_set(figures, len(plots)).files, layout.PAGE, layout.RECORD]
    findings = Path(layout.FINDINGS.format(study=folder.name))
    with sealing([findings, *(folder / file for file in files)], recipe, [results, spread, *series]):
        remarks = draw_figures(figures, title, results, plots)
        record = Record(name, title, figures, settings, remarks, plots=plots, cheapest_within=within)
        record.with_run(series).write(folder)
        write_file(findings, "\n".join([*write_page(folder).findings, *remarks]))
