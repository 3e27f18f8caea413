"""`parasim supersim`."""

import gzip
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from parasim.cli.output import json_option, print_fields, print_json
from parasim.engines import run_program
from parasim.engines.blast.logs import message_log, rate_log
from parasim.engines.blast.measuring import Measurement
from parasim.engines.runtime.instruction_log import write_log
from parasim.errors import InputError
from parasim.io.files import replacing
from parasim.io.units import format_time
from parasim.system.supersim.application import Experiment, read_experiment
from parasim.system.supersim.overrides import parse_override
from parasim.translation.config import Translation
from parasim.translation.lower import lower

_NEARLY_ALL = 0.99


@click.command()
@click.argument("settings", type=click.Path(path_type=Path))
@click.argument("overrides", nargs=-1, metavar="[/POINTER=TYPE=VALUE]...")
@click.option("--engine", default="flit", type=click.Choice(["flit", "flow", "auto"]))
@click.option(
    "--window",
    metavar="FIRST:END",
    help="Measure blast from cycle FIRST until before cycle END, in place of its warm-up and its count.",
)
@json_option
def command(
    settings: Path, overrides: tuple[str, ...], engine: str, window: str | None, as_json: bool
) -> None:
    """Stand in for SuperSim: run the paragraph, stencil and blast applications of SETTINGS on an embedded engine."""
    started = time.monotonic()
    experiment = read_experiment(settings, dict(map(parse_override, overrides)), _cycles(window))
    system, blast, logs = experiment.system, experiment.blast, experiment.logs
    program = lower(experiment.graph, Translation().with_defaults(system.grid))
    engine = "flit" if blast and engine == "auto" else engine
    result = run_program(
        program, system, engine, experiment.seed, progress=True, trace=bool(logs.instructions), blast=blast
    )

    units_per_second, measured = system.end_point.units_per_second, result.traffic
    units = round(result.finish_s.max() * units_per_second)
    if blast and measured:
        units = measured.end_cycle * blast.cycle
    info = {
        "Endpoints": system.ranks,
        "Routers": system.topology.switches,
        "VCs": system.router.vcs,
        "Total sim units": units,
        "Total real seconds": round(time.monotonic() - started, 6),
    }
    fields: dict[str, Any] = {name.lower().replace(" ", "_"): value for name, value in info.items()}
    if blast and measured:
        fields |= _traffic_fields(measured, blast.cycle)
        fields["applications"] = [_traffic_fields(each, blast.cycle) for each in measured.applications]
        if blast.is_background:
            fields["graph_units"] = round(result.finish_s.max() * units_per_second)
    if as_json:
        print_json(fields)
    else:
        total = format_time(units / units_per_second) + ("" if experiment.is_timed else " if a unit is 1 ps")
        print_fields(info | {"Total time": total} | _traffic_lines(fields, window is not None))

    _write(logs.info, (f"{name},{value}\n" for name, value in info.items()))
    if logs.instructions and result.trace:
        write_log(result.trace, logs.instructions)
    if blast and measured:
        _write_blast_logs(experiment, measured)


def _cycles(window: str | None) -> range | None:
    if window is None:
        return None
    found = re.fullmatch(r"([0-9]{1,12}):([0-9]{1,12})", window)
    if not found or not (cycles := range(int(found[1]), int(found[2]))):
        raise InputError(f"--window takes a cycle and a later one, such as 2000:7000, not {window!r}")
    return cycles


def _traffic_fields(measured: Measurement, cycle: int) -> dict[str, Any]:
    return {
        "mean_packet_latency_ticks": measured.latency_cycles and measured.latency_cycles * cycle,
        "delivered_rate": measured.delivered_rate,
        "injected_rate": measured.injected_rate,
        "packets": measured.packets,
        "saturated": measured.saturated,
    }


def _traffic_lines(fields: dict[str, Any], has_window: bool) -> dict[str, str]:
    lines = {"Graph": f"{fields['graph_units']} units"} if "graph_units" in fields else {}
    for number, each in enumerate(fields.get("applications", ()), 1):
        latency = each["mean_packet_latency_ticks"]
        keeps_up = each["delivered_rate"] > _NEARLY_ALL * each["injected_rate"]
        verdict = "; judged saturated" + ", though it kept up: check with --window" * (
            keeps_up and not has_window
        )
        lines[f"Blast {number}"] = (
            f"{each['injected_rate']:.4g} flits a terminal and cycle injected, {each['delivered_rate']:.4g} delivered; "
            + (f"mean packet latency {latency:.1f} units" if latency else "no packets logged")
            + verdict * each["saturated"]
        )
    return lines


def _write_blast_logs(experiment: Experiment, measured: Measurement) -> None:
    assert experiment.blast
    system, logs = experiment.system, experiment.logs
    for path, own in zip(logs.rates, measured.applications, strict=True):
        _write(path, rate_log(own))
    flit_time = round(system.router.cycle_s * system.end_point.units_per_second)
    _write(logs.messages, message_log(experiment.blast, measured, flit_time))


def _write(path: str | None, lines: Iterable[str]) -> None:
    if path:
        with replacing(path) as scratch, (gzip.open if path.endswith(".gz") else open)(scratch, "wt") as file:
            file.writelines(lines)
