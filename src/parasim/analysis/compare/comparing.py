"""`parasim.compare`: checking its arguments, and sending logs and tables their ways."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from parasim import limits
from parasim.analysis.compare.outcome import Comparison
from parasim.analysis.compare.readers import read_runs
from parasim.analysis.compare.runs import Hints, Run, opcode_named
from parasim.analysis.compare.table_kinds import RUNS, kind_of_tables
from parasim.collectives.bandwidth import GIGABYTE
from parasim.collectives.labels import label_text
from parasim.engines import engine_name
from parasim.errors import InputError
from parasim.io.files import PathLike, check_path, write_file
from parasim.io.units import non_negative, parse_time, whole_number
from parasim.system.cluster.loading import is_cluster
from parasim.system.loading import SystemSource

_OF_SYSTEMS = re.compile(rb'"simulator"|^node:|"version": \d+,\s+"node"', re.MULTILINE)
_NEEDS = {
    **dict.fromkeys(("--hold-out", "--overhead-s", "--inside-gb-per-s"), ("--calibrate",)),
    "--algorithm": ("--system", "--calibrate"),
    "--set": ("--system",),
}


def compare(
    logs: PathLike | Iterable[PathLike],
    system: SystemSource | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    calibrate: PathLike | None = None,
    hold_out: bool = False,
    overhead_s: float | str | None = None,
    inside_gb_per_s: float | None = None,
    algorithms: str | Iterable[str] = (),
    engine: str | None = None,
    collective: str | None = None,
    ranks: int | None = None,
    ranks_per_node: int | None = None,
    in_place: bool = False,
) -> Comparison:
    """Set the times that a real cluster measured against simulated ones.

    - `logs`: one file or several, of nccl-tests, rccl-tests, an OSU benchmark or SuperBench. They may instead be
      CSV tables of training runs or of collectives, which name their clusters and take no other argument.
    - `system`, `overrides`: what to simulate, as for `simulate`. With neither `system` nor `calibrate`, the logs
      are only read.
    - `calibrate`: fit the system to the logs first, and write it to this file, which `simulate` takes as a
      system. It is `.yaml` or `.json` for a cluster, and else `.json`.
    - `hold_out`: fit every other size only, and give the errors on the rest.
    - `overhead_s`, `inside_gb_per_s`: the overhead of a message, and the speed of a rank's link inside its node,
      if the fit is not to find them. They are not for a cluster.
    - `algorithms`: one label or several, of which the fastest counts. On a cluster the default is NCCL's choice.
    - `engine`: by default "rate" on a cluster, and else "flow".
    - `collective`: take only the tests of this one. It also names that of a log that does not tell.
    - `ranks`, `ranks_per_node`: for a file that does not list all ranks.
    - `in_place`: take the in-place times of nccl-tests.

    Messages spell these as `parasim compare` does: `--hold-out` is `hold_out`, and `--set` is `overrides`.
    The comparison that it gives has:

    - `table`: a DataFrame with `measured_s`, `simulated_s` and `error`, which is their ratio less 1. For logs, a row
      is one size of one test, and also has `source`, `collective`, `ranks`, `nodes`, `bytes`, `algorithm`, `fitted`
      and bandwidths such as `measured_busbw_gb_per_s`. For a table, a row is one of its rows.
    - `errors`: a DataFrame with the `median_error` of each test, or of each group of a table's rows.
    - `calibration`: a dict of the fitted values, or None.
    - `figure()`: a Matplotlib figure of both times.
    - `write(folder)`: writes `comparison.csv`, `figure1.png` and `figure1.pdf`.
    """
    files, labels = _paths(logs), [label_text(each) for each in _listed(algorithms)]
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"overrides must map options or JSON pointers to values, not {overrides!r:.60}")
    given = _flags_given(
        system=system,
        set=overrides or None,
        calibrate=calibrate,
        hold_out=hold_out or None,
        overhead_s=overhead_s,
        inside_gb_per_s=inside_gb_per_s,
        algorithm=labels or None,
        engine=engine,
        collective=collective,
        ranks=ranks,
        ranks_per_node=ranks_per_node,
        in_place=in_place or None,
    )
    if kind := kind_of_tables(files):
        return _of_tables(files, kind, given)
    _check_together(given, engine, is_cluster(system))
    target = "" if calibrate is None else _checked_target(calibrate, files, is_cluster(system))
    runs = _read_logs(files, collective, ranks, ranks_per_node, in_place)
    if system is None and not target:
        return Comparison(files, runs)
    from parasim.analysis.compare.comparison import Request, compare_runs

    request = Request(
        system=system,
        overrides=dict(overrides or {}),
        algorithms=labels,
        engine=engine and engine_name(engine),
        target=target,
        holds_out=hold_out,
        fixed=_fixed_parameters(overhead_s, inside_gb_per_s),
    )
    simulated = compare_runs(runs, request)
    if simulated.fitted:
        write_file(target, simulated.fitted.file_text)
    return Comparison(files, runs, simulated)


def _flags_given(**values: object) -> list[str]:
    return ["--" + name.replace("_", "-") for name, value in values.items() if value is not None]


def _read_logs(
    files: Sequence[str],
    collective: str | None,
    ranks: int | None,
    ranks_per_node: int | None,
    in_place: bool,
) -> list[Run]:
    opcode = None if collective is None else opcode_named(str(collective))
    hints = Hints(opcode, _count("ranks", ranks), _count("ranks_per_node", ranks_per_node), in_place)
    runs = [run for file in files for run in read_runs(file, hints)]
    _check_hints_were_used(runs, hints)
    return runs


def _of_tables(files: Sequence[str], kind: str, flags: Sequence[str]) -> Comparison:
    if flags:
        raise InputError(f"{flags[0]} is for logs of collectives. A table has its own clusters")
    from parasim.analysis.compare import collective_times, training_runs

    if kind == RUNS:
        rows = training_runs.compare([row for file in files for row in training_runs.read_rows(file)])
    else:
        rows = collective_times.compare(
            [each for file in files for each in collective_times.read_points(file)]
        )
    return Comparison(files, kind=kind, rows=rows)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]


def _paths(logs: PathLike | Iterable[PathLike]) -> list[str]:
    if not (listed := _listed(logs)):
        raise InputError("there are no logs to compare")
    for log in listed:
        check_path("a log", log)
    return list(map(os.fspath, listed))


def _count(name: str, value: int | None) -> int | None:
    if value is None:
        return None
    limits.check_limit(name, count := whole_number(name, value), limits.MAX_RANKS)
    return count


def _check_together(given: Sequence[str], engine: str | None, on_cluster: bool) -> None:
    for flag, others in _NEEDS.items():
        if flag in given and not any(other in given for other in others):
            raise InputError(f"{flag} needs {' or '.join(others)}")
    if engine_name(engine or "auto") not in ("flow", "flit", "rate", "auto"):
        raise InputError(f"compare runs on the engines flow, flit, rate and auto, not on {engine}")
    for flag, instead in {"--overhead-s": "nccl_launch_s", "--inside-gb-per-s": "scale_up"}.items():
        if on_cluster and flag in given:
            raise InputError(f"{flag} is not for a cluster. Give --set {instead}=VALUE")


def _checked_target(calibrate: PathLike, logs: Sequence[str], on_cluster: bool) -> str:
    """The file for a calibration. A mistake in it shows before the fit, whose result would be lost."""
    check_path("--calibrate", calibrate)
    target, suffixes = Path(calibrate), (".yaml", ".yml", ".json") if on_cluster else (".json",)
    if target.resolve() in [Path(log).resolve() for log in logs] or target.suffix.lower() not in suffixes:
        raise InputError(
            f"--calibrate {target}: name a {suffixes[0]} file to write the system to, other than a log"
            + ("" if on_cluster else ". A .yaml file takes a cluster, as in --system dgx-h100")
        )
    # `--calibrate *.json` must not cost the first of the user's files.
    if target.is_file() and target.stat().st_size and not _OF_SYSTEMS.search(target.read_bytes()):
        raise InputError(f"--calibrate {target}: that file exists, and holds no system. Name another")
    folder = next(each for each in target.resolve().parents if each.exists())
    if target.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--calibrate {target}: cannot write it")
    return os.fspath(calibrate)


def _check_hints_were_used(runs: list[Run], hints: Hints) -> None:
    if hints.ranks and all(run.ranks != hints.ranks for run in runs):
        raise InputError(f"--ranks {hints.ranks}, but {runs[0].source} has {runs[0].ranks}")
    if hints.ranks_per_node and all(
        run.ranks_per_node != min(hints.ranks_per_node, run.ranks) for run in runs
    ):
        raise InputError(
            f"--ranks-per-node {hints.ranks_per_node}, but {runs[0].source} has {runs[0].ranks_per_node}"
        )


def _fixed_parameters(overhead_s: float | str | None, inside_gb_per_s: float | None) -> dict[str, float]:
    fixed = {} if overhead_s is None else {"overhead_s": parse_time(overhead_s, "overhead_s")}
    if inside_gb_per_s is not None:
        if not 1e-3 <= non_negative("inside_gb_per_s", inside_gb_per_s) <= 1e5:
            raise InputError(f"--inside-gb-per-s must be from 0.001 to 100000, not {inside_gb_per_s:g}")
        fixed["inside_byte_s"] = 1 / (inside_gb_per_s * GIGABYTE)
    return fixed
