"""`parasim supersim`."""

import gzip
import time
from pathlib import Path

import click

from parasim.cli.output import print_fields
from parasim.engines import run_program
from parasim.engines.runtime.instruction_log import write_log
from parasim.io.files import write_file
from parasim.io.units import format_time
from parasim.system.supersim.application import read_experiment
from parasim.system.supersim.overrides import parse_override
from parasim.translation.config import Translation
from parasim.translation.lower import lower


@click.command()
@click.argument("settings", type=click.Path(path_type=Path))
@click.argument("overrides", nargs=-1, metavar="[/POINTER=TYPE=VALUE]...")
@click.option("--engine", default="flit", type=click.Choice(["flit", "flow", "auto"]))
def command(settings: Path, overrides: tuple[str, ...], engine: str) -> None:
    """Stand in for SuperSim: run the paragraph or stencil application of SETTINGS on an embedded engine."""
    started = time.monotonic()
    system, graph, seed, log_file, info_log, is_timed = read_experiment(
        settings, dict(map(parse_override, overrides))
    )
    program = lower(graph, Translation().with_defaults(system.grid))
    result = run_program(program, system, engine, seed, progress=True, trace=bool(log_file))

    total_s = result.finish_s.max()
    info = {
        "Endpoints": system.ranks,
        "Routers": system.topology.switches,
        "VCs": system.router.vcs,
        "Total sim units": round(total_s * system.end_point.units_per_second),
        "Total real seconds": f"{time.monotonic() - started:.6f}",
    }
    print_fields(info | {"Total time": format_time(total_s) + ("" if is_timed else " if a unit is 1 ps")})
    if info_log:
        content = "".join(f"{name},{value}\n" for name, value in info.items()).encode()
        write_file(info_log, gzip.compress(content) if info_log.endswith(".gz") else content)
    if log_file and result.trace:
        write_log(result.trace, log_file)
