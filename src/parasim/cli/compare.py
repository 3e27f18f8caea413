"""`parasim compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from parasim import limits
from parasim.analysis.compare.comparing import compare
from parasim.analysis.compare.devices import node_of_runs
from parasim.analysis.compare.outcome import table_in
from parasim.analysis.compare.runs import Run
from parasim.analysis.compare.table_kinds import kind_of_tables
from parasim.cli.compare_tables import print_tables
from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.cli.quantities import GB_PER_S, TIME
from parasim.errors import InputError
from parasim.io.units import format_size, format_time
from parasim.system.supersim.overrides import parse_override

if TYPE_CHECKING:
    from parasim.analysis.compare.comparison import LogComparison

_RANKS = click.IntRange(1, limits.MAX_RANKS)


@click.command()
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@click.option("--system", metavar="LABEL|FILE", help="What to simulate or to calibrate, such as dgx-h100.")
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change an option or a JSON pointer of --system.",
)
@click.option(
    "--calibrate",
    metavar="FILE",
    help="Fit a system to the logs, and write it here: .json, or .yaml for a cluster.",
)
@click.option("--hold-out", is_flag=True, help="Fit every other size only, and give the error on the rest.")
@click.option("--overhead-s", type=TIME, help="Do not fit the overhead of a message: it is this.")
@click.option(
    "--inside-gb-per-s", type=GB_PER_S, help="Do not fit a rank's link inside its node: it has this speed."
)
@click.option(
    "--algorithm", "algorithms", multiple=True, metavar="LABEL", help="Of several, the fastest counts."
)
@click.option("--engine", help="One of flow, flit, rate, auto. By default rate on a cluster, and else flow.")
@click.option("--collective", metavar="NAME", help="Take only this one; it also names that of an older log.")
@click.option("--ranks", type=_RANKS, metavar="N", help="For a file that does not list all ranks.")
@click.option("--ranks-per-node", type=_RANKS, metavar="N", help="For a file that does not list all ranks.")
@click.option("--in-place", is_flag=True, help="Take nccl-tests' in-place times.")
@click.option("--output", metavar="FOLDER", help="Write comparison.csv and the figure here.")
@json_option
def command(
    logs: tuple[str, ...], overrides: tuple[str, ...], output: str | None, as_json: bool, **options: Any
) -> None:
    """Set a cluster's measured collectives against simulated ones.

    A LOG is the output of nccl-tests (printed or JSON), rccl-tests or an OSU benchmark, or a SuperBench summary.
    With neither --system nor --calibrate, this prints what the logs hold.

    A LOG may also be a CSV table of measured training runs or collectives, which names its clusters itself.
    """
    if output is not None:
        _check_output(logs, output, options)
    comparison = compare(logs, overrides=dict(map(parse_override, overrides)), **options)
    if comparison.kind:
        print_tables(comparison, as_json)
    elif comparison.simulated:
        _print_comparison(comparison.simulated, as_json)
    else:
        _print_measured(comparison.runs, as_json)
    if comparison.runs and not options["system"]:
        _point_to_cluster(comparison.runs, as_json)
    if output is not None:
        comparison.write(output)


def _check_output(logs: tuple[str, ...], output: str, options: dict[str, Any]) -> None:
    if not (options["system"] or options["calibrate"] or kind_of_tables(logs)):
        raise InputError("--output needs --system or --calibrate")
    table_in(output, logs)


def _print_measured(runs: Sequence[Run], as_json: bool) -> None:
    if as_json:
        print_json({"runs": [run.columns | {"rows": run.measured_rows()} for run in runs]})
        return
    for run in runs:
        click.echo(f"{run.title} ({run.source})")
        rows = [
            (format_size(size), format_time(seconds), f"{algbw:.2f}", f"{busbw:.2f}")
            for size, seconds, algbw, busbw in (row.values() for row in run.measured_rows())
        ]
        print_table([("size", "time", "algbw GB/s", "busbw GB/s"), *rows])
        click.echo()


def _point_to_cluster(runs: Sequence[Run], as_json: bool) -> None:
    if not as_json and (node := node_of_runs(runs)):
        click.echo(f"To set these GPUs against a model of NCCL on their cluster, give --system {node}")


def _print_comparison(comparison: "LogComparison", as_json: bool) -> None:
    from parasim.analysis.compare.comparison import errors_of

    pairs, fitted = list(zip(comparison.runs, comparison.tables, strict=True)), comparison.fitted
    if as_json:
        runs = [run.columns | errors_of(table) | {"rows": table.to_dict("records")} for run, table in pairs]
        whole = {"system": comparison.system, "calibration": fitted and fitted.by_name, "runs": runs}
        print_json(whole | ({"left_open": fitted.left_open} if fitted and fitted.left_open else {}))
        return
    for run, table in pairs:
        click.echo(f"{run.title} ({run.source})")
        is_mixed = table["fitted"].nunique() > 1
        heading = ("size", "measured", "simulated", "error", "busbw GB/s", "simulated", "algorithm", "")
        print_table([heading, *(_cells(row, is_mixed) for row in table.itertuples())])
        errors = errors_of(table)
        click.echo(
            f"Error over the {errors['sizes']} {errors['over']} sizes: "
            f"median {errors['median_error']:.1%}, worst {errors['worst_error']:.1%}\n"
        )
    print_fields({"system": comparison.system, **(fitted.in_words if fitted else {})})
    if fitted and fitted.left_open:
        click.echo("\n- ".join(["\nWhat the logs leave open:", *fitted.left_open]))


def _cells(row: Any, is_mixed: bool) -> list[str]:
    times = [format_time(row.measured_s), format_time(row.simulated_s), f"{row.error:+.1%}"]
    rates = [f"{row.measured_busbw_gb_per_s:.2f}", f"{row.simulated_busbw_gb_per_s:.2f}"]
    return [
        format_size(row.bytes),
        *times,
        *rates,
        row.algorithm,
        "held out" if is_mixed and not row.fitted else "",
    ]
