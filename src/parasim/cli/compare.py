"""`parasim compare`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from parasim import limits
from parasim.analysis.compare.devices import node_of_runs
from parasim.analysis.compare.readers import read_runs
from parasim.analysis.compare.runs import Hints, Run, opcode_named
from parasim.cli.compare_tables import compare_tables, kind_of_table
from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.cli.quantities import GB_PER_S, TIME
from parasim.collectives.bandwidth import GIGABYTE
from parasim.engines import engine_name
from parasim.errors import InputError
from parasim.io.files import write_file
from parasim.io.units import format_size, format_time
from parasim.system.cluster.loading import is_cluster
from parasim.system.supersim.overrides import parse_override

if TYPE_CHECKING:
    from parasim.analysis.compare.comparison import Comparison

_RANKS = click.IntRange(1, limits.MAX_RANKS)
_OF_SYSTEMS = re.compile(rb'"simulator"|^node:|"version": \d+,\s+"node"', re.MULTILINE)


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
def command(logs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Set a cluster's measured collectives against simulated ones.

    A LOG is the output of nccl-tests (printed or JSON), rccl-tests or an OSU benchmark, or a SuperBench summary.
    With neither --system nor --calibrate, this prints what the logs hold.

    A LOG may also be a CSV table of measured training runs or collectives, which names its clusters itself.
    """
    if any(map(kind_of_table, logs)):
        _check_only_output_is_given(options)
        compare_tables(logs, options["output"], as_json)
        return
    _check(logs, options)
    opcode = opcode_named(options["collective"]) if options["collective"] is not None else None
    hints = Hints(opcode, options["ranks"], options["ranks_per_node"], options["in_place"])
    runs = [run for log in logs for run in read_runs(log, hints)]
    _check_hints_were_used(runs, hints)
    if not options["system"] and not options["calibrate"]:
        _print_measured(runs, as_json)
        _point_to_cluster(runs, as_json)
        return
    from parasim.analysis.compare.comparison import Request, compare

    request = Request(
        system=options["system"],
        overrides=dict(map(parse_override, options["overrides"])),
        algorithms=options["algorithms"],
        engine=options["engine"] and engine_name(options["engine"]),
        target=options["calibrate"] or "",
        holds_out=options["hold_out"],
        fixed=_fixed_parameters(options["overhead_s"], options["inside_gb_per_s"]),
    )
    comparison = compare(runs, request)
    _print_comparison(comparison, as_json)
    if not options["system"]:
        _point_to_cluster(runs, as_json)
    if comparison.fitted:
        write_file(options["calibrate"], comparison.fitted.file_text)
    if options["output"]:
        _write(comparison, Path(options["output"]))


def _check_only_output_is_given(options: dict[str, Any]) -> None:
    source = click.get_current_context().get_parameter_source
    given = [
        each.opts[0]
        for each in command.params
        if each.name in options.keys() - {"output"}
        and source(each.name) != click.core.ParameterSource.DEFAULT
    ]
    if given:
        raise InputError(f"{given[0]} is for logs of collectives. A table has its own clusters")


def _check(logs: tuple[str, ...], options: dict[str, Any]) -> None:
    needs = {
        **dict.fromkeys(("hold_out", "overhead_s", "inside_gb_per_s"), ("calibrate",)),
        **dict.fromkeys(("algorithms", "output"), ("system", "calibrate")),
        "overrides": ("system",),
    }
    flags = {each.name: each.opts[0] for each in command.params}
    for name, others in needs.items():
        is_given = bool(options[name]) or isinstance(options[name], float)
        if is_given and not any(options[other] for other in others):
            raise InputError(f"{flags[name]} needs {' or '.join(flags[other] for other in others)}")
    if engine_name(options["engine"] or "auto") not in ("flow", "flit", "rate", "auto"):
        raise InputError(f"compare runs on the engines flow, flit, rate and auto, not on {options['engine']}")
    on_cluster = is_cluster(options["system"])
    for name, instead in {"overhead_s": "nccl_launch_s", "inside_gb_per_s": "scale_up"}.items():
        if on_cluster and options[name] is not None:
            raise InputError(f"{flags[name]} is not for a cluster. Give --set {instead}=VALUE")
    if target := options["calibrate"]:
        suffixes = (".yaml", ".yml", ".json") if on_cluster else (".json",)
        is_log = Path(target).resolve() in [Path(log).resolve() for log in logs]
        if is_log or Path(target).suffix.lower() not in suffixes:
            raise InputError(
                f"--calibrate {target}: name a {suffixes[0]} file to write the system to, other than a log"
                + ("" if on_cluster else ". A .yaml file takes a cluster, as in --system dgx-h100")
            )
        _check_is_no_summary(Path(target))


def _check_is_no_summary(target: Path) -> None:
    """`--calibrate *.json` must not cost the first of the user's files."""
    if target.is_file() and target.stat().st_size and not _OF_SYSTEMS.search(target.read_bytes()):
        raise InputError(f"--calibrate {target}: that file exists, and holds no system. Name another")


def _check_hints_were_used(runs: list[Run], hints: Hints) -> None:
    if hints.ranks and all(run.ranks != hints.ranks for run in runs):
        raise InputError(f"--ranks {hints.ranks}, but {runs[0].source} has {runs[0].ranks}")
    if hints.ranks_per_node and all(
        run.ranks_per_node != min(hints.ranks_per_node, run.ranks) for run in runs
    ):
        raise InputError(
            f"--ranks-per-node {hints.ranks_per_node}, but {runs[0].source} has {runs[0].ranks_per_node}"
        )


def _fixed_parameters(overhead_s: float | None, inside_gb_per_s: float | None) -> dict[str, float]:
    fixed = {} if overhead_s is None else {"overhead_s": overhead_s}
    if inside_gb_per_s is not None:
        if not 1e-3 <= inside_gb_per_s <= 1e5:
            raise InputError(f"--inside-gb-per-s must be from 0.001 to 100000, not {inside_gb_per_s:g}")
        fixed["inside_byte_s"] = 1 / (inside_gb_per_s * GIGABYTE)
    return fixed


def _about(run: Run) -> dict[str, Any]:
    names = {"source": run.source, "collective": run.opcode, "variant": run.variant, "device": run.device}
    return names | {
        "ranks": run.ranks,
        "nodes": run.nodes,
        "time_of": "mean of ranks" if run.is_mean_of_ranks else "last rank",
    }


def _print_measured(runs: list[Run], as_json: bool) -> None:
    if as_json:
        print_json({"runs": [_about(run) | {"rows": run.measured_rows()} for run in runs]})
        return
    for run in runs:
        click.echo(f"{run.title} ({run.source})")
        rows = [
            (format_size(size), format_time(seconds), f"{algbw:.2f}", f"{busbw:.2f}")
            for size, seconds, algbw, busbw in (row.values() for row in run.measured_rows())
        ]
        print_table([("size", "time", "algbw GB/s", "busbw GB/s"), *rows])
        click.echo()


def _point_to_cluster(runs: list[Run], as_json: bool) -> None:
    if not as_json and (node := node_of_runs(runs)):
        click.echo(f"To set these GPUs against a model of NCCL on their cluster, give --system {node}")


def _print_comparison(comparison: "Comparison", as_json: bool) -> None:
    from parasim.analysis.compare.comparison import errors_of

    pairs, fitted = list(zip(comparison.runs, comparison.tables, strict=True)), comparison.fitted
    if as_json:
        runs = [_about(run) | errors_of(table) | {"rows": table.to_dict("records")} for run, table in pairs]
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


def _write(comparison: "Comparison", folder: Path) -> None:
    import pandas as pd

    from parasim.analysis.compare.drawing import draw
    from parasim.study.results.table import write_csv

    pairs = zip(comparison.runs, comparison.tables, strict=True)
    rows = [_about(run) | row for run, table in pairs for row in table.to_dict("records")]
    write_csv(pd.DataFrame(rows), folder / "comparison.csv")
    draw(comparison, folder)
