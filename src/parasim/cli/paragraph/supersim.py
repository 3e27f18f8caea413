"""`parasim supersim`."""

import gzip
import time
from pathlib import Path

import click

from parasim.cli.output import print_fields
from parasim.engines import run_program
from parasim.engines.instruction_log import write_log
from parasim.errors import InputError, located, warn
from parasim.files import write_file
from parasim.network.application import read_experiment
from parasim.network.settings import APPLICATION, END_POINT, Reader, parse_override
from parasim.rank_patterns import is_rank_pattern
from parasim.translation.config import Translation
from parasim.translation.lower import lower
from parasim.units import format_time

_LOG_FILE, _INFO_LOG = f"{END_POINT}/log_file", "/simulator/info_log/file"
_OTHER_LOGS = (
    "/network/channel_log",
    "/network/traffic_log",
    "/workload/message_log",
    f"{APPLICATION}/rate_log",
)


@click.command()
@click.argument("settings", type=click.Path(path_type=Path))
@click.argument("overrides", nargs=-1, metavar="[/POINTER=TYPE=VALUE]...")
@click.option("--engine", default="flit", type=click.Choice(["flit", "flow", "auto"]))
def command(settings: Path, overrides: tuple[str, ...], engine: str) -> None:
    """Stand in for SuperSim: run the paragraph or stencil application of SETTINGS on an embedded engine."""
    started = time.monotonic()
    system, graph, seed = read_experiment(settings, dict(map(parse_override, overrides)))
    reader = Reader(system.settings)
    with located(settings):
        log_file, info_log = _wanted_logs(reader)
    program = lower(graph, Translation().with_defaults(system.grid))
    result = run_program(program, system, engine, seed, progress=True, trace=bool(log_file))

    total_s = result.finish_s.max()
    info = {
        "Endpoints": system.ranks,
        "Routers": system.topology.routers,
        "VCs": system.router.vcs,
        "Total sim units": round(total_s * system.end_point.units_per_second),
        "Total real seconds": f"{time.monotonic() - started:.6f}",
    }
    is_timed = reader.get(f"{APPLICATION}/stencil_terminal", None) is None  # a stencil's unit is not stated
    print_fields(info | {"Total time": format_time(total_s) + ("" if is_timed else " if a unit is 1 ps")})
    if info_log:
        content = "".join(f"{name},{value}\n" for name, value in info.items()).encode()
        write_file(info_log, gzip.compress(content) if info_log.endswith(".gz") else content)
    if log_file and result.trace:
        write_log(result.trace, log_file)


def _wanted_logs(settings: Reader) -> tuple[str | None, str | None]:
    log_file, info_log = settings.get(_LOG_FILE, None), settings.get(_INFO_LOG, None)
    if not isinstance(log_file or "", str) or not isinstance(info_log or "", str):
        raise InputError(f"{_LOG_FILE} and {_INFO_LOG} must each be a path or null")
    if log_file and not is_rank_pattern(log_file):
        raise settings.error(_LOG_FILE, "needs %d in its name, which stands for the rank")
    if unwritten := [log for log in _OTHER_LOGS if settings.get(f"{log}/file", None)]:
        warn(f"only SuperSim itself writes {', '.join(unwritten)}")
    return log_file, info_log
