"""Measured against simulated: on a given system, or on one that is calibrated first."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from parasim.analysis.compare import cluster_file
from parasim.analysis.compare.calibration import INSIDE_RATIO, calibrate, check_times, first_guess
from parasim.analysis.compare.cluster_fit import fit_cluster
from parasim.analysis.compare.cluster_replay import Replay, Timed, cluster_for
from parasim.analysis.compare.model import IN_ORDER, Parameters, model_for, model_from
from parasim.analysis.compare.replay import Case, cases_of, check_each_serves
from parasim.analysis.compare.runs import Run
from parasim.collectives.bandwidth import bandwidths
from parasim.errors import InputError, warn
from parasim.io.progress import progress_bar
from parasim.system.cluster.loading import is_cluster
from parasim.system.loading import load_system
from parasim.system.supersim.fitted import with_caveat
from parasim.system.system import System


@dataclass(frozen=True)
class Request:
    system: Any = None  # as `simulate` takes it
    overrides: dict[str, Any] = field(default_factory=dict)
    algorithms: Sequence[str] = ()
    engine: str | None = None  # rate on a cluster, and else flow
    target: str = ""  # the file for a calibration
    holds_out: bool = False
    fixed: dict[str, float] = field(default_factory=dict)  # by the names in Parameters

    @property
    def calibrates(self) -> bool:
        return bool(self.target)


class Fitted(NamedTuple):
    """What a calibration found."""

    by_name: dict[str, Any]
    in_words: dict[str, str]
    file_text: str
    left_open: Sequence[str] = ()


@dataclass(frozen=True)
class LogComparison:
    system: str  # its name
    fitted: Fitted | None
    runs: Sequence[Run]
    tables: list[pd.DataFrame]  # for each run, with a row a size


def compare_runs(runs: Sequence[Run], request: Request) -> LogComparison:
    if request.system and is_cluster(request.system):
        return _on_cluster(runs, request.system, request)
    request, fitted = replace(request, overrides=IN_ORDER | request.overrides), None
    if request.calibrates:
        system, parameters, cases = _calibrated(runs, request)
        text = json.dumps(system.settings, indent=2) + "\n"
        fitted = Fitted(parameters.by_name(), parameters.in_words(), text)
    else:
        assert request.system
        system = load_system(request.system, request.overrides, max(len(run.node_of_rank) for run in runs))
        cases = _cases(runs, system, request)
    return LogComparison(
        system.name, fitted, runs, [_table(own, system, request) for own in progress_bar("simulating", cases)]
    )


def _on_cluster(runs: Sequence[Run], source: Any, request: Request) -> LogComparison:
    check_each_serves(request.algorithms, runs, None)
    cluster, fitted = cluster_for(runs, source, request.overrides), None
    replays = [Replay(run, cluster, request.algorithms) for run in runs]
    name = cluster.label()
    if request.calibrates:
        check_times(runs)
        found = fit_cluster(cluster, replays, request.holds_out)
        cluster, notes = found.cluster, cluster_file.left_open(found, runs)
        text = cluster_file.text(found, runs, notes, as_json=request.target.lower().endswith(".json"))
        fitted = Fitted(cluster_file.by_name(found), cluster_file.in_words(found), text, notes)
    tables = [
        _beside_measured(each.run, each.timed(cluster, each.run.times_by_size(), request.engine), request)
        for each in progress_bar("simulating", replays)
    ]
    return LogComparison(name, fitted, runs, tables)


def errors_of(table: pd.DataFrame) -> dict[str, Any]:
    """Over the sizes that no fit has seen, if there are any."""
    unseen = table[~table["fitted"]]
    errors = (table if unseen.empty else unseen)["error"].abs()
    return {
        "sizes": len(errors),
        "over": "fitted" if unseen.empty else "held-out" if len(unseen) < len(table) else "measured",
        "median_error": float(errors.median()),
        "worst_error": float(errors.max()),
    }


def _cases(runs: Sequence[Run], system: System, request: Request) -> list[list[Case]]:
    check_each_serves(request.algorithms, runs, system.grid)
    return [cases_of(run, system, request.algorithms, request.holds_out) for run in runs]


def _calibrated(runs: Sequence[Run], request: Request) -> tuple[System, Parameters, list[list[Case]]]:
    guess = first_guess(runs, request.holds_out)
    if request.system:
        model = model_from(request.system, request.overrides, max(len(run.node_of_rank) for run in runs))
    else:
        model = model_for(runs, guess.byte_s)
    if "inside_byte_s" in request.fixed and not model.nodes:
        raise InputError("--inside-gb-per-s needs a run on several nodes of several ranks, and no --system")
    if len(devices := {run.device for run in runs} - {""}) > 1:
        warn(f"one system is fitted to runs on different devices: {', '.join(sorted(devices))}")
    if model.nodes and "inside_byte_s" not in request.fixed and all(run.nodes > 1 for run in runs):
        warn(
            f"no run stays within one node, so its links are taken to be {INSIDE_RATIO} times as fast as its link to "
            "the network. Add the log of one node, or give --inside-gb-per-s"
        )
    caveat = _idle_adapters(runs) if model.nodes else ""
    if caveat:
        warn(caveat)
    cases = _cases(runs, model.system(guess), request)
    # The other engines would take hours over the many trials, or ignore the network.
    found = calibrate(model, [case for own in cases for case in own], guess, request.fixed, "flow")
    if found.open_parameters:
        warn(
            f"these measurements do not pin down the {' and the '.join(found.open_parameters)}: other values fit as "
            "well. Small messages and an all-to-all tell latency from overhead; or give --overhead-s"
        )
    system = model.system(found.parameters)
    return with_caveat(system, caveat) if caveat else system, found.parameters, cases


def _idle_adapters(runs: Sequence[Run]) -> str:
    """A node's one link stands for all its adapters, and a run uses only those of its own ranks."""
    width = max(run.ranks_per_node for run in runs)
    fewest = min((run.ranks_per_node for run in runs if run.nodes > 1), default=width)
    if fewest == width:
        return ""
    return (
        f"a node of {width} ranks gets a single link to the network, fitted to runs with only {fewest} of them on "
        f"each node. If each rank has a NIC of its own, a full node is up to {width / fewest:.3g} times as fast as "
        f"in those runs. To predict full nodes, take logs across nodes only with {width} ranks a node"
    )


def _table(cases: Sequence[Case], system: System, request: Request) -> pd.DataFrame:
    fastest = []
    for case in cases:
        times = [time for (time,) in case.simulate([system], request.engine or "flow")]
        fastest.append(Timed(min(times), case.algorithms[int(np.argmin(times))]))
    return _beside_measured(cases[0].run, fastest, request)


def _beside_measured(run: Run, simulated: Sequence[Timed], request: Request) -> pd.DataFrame:
    rows, fitted = [], run.sizes_to_fit(request.holds_out) if request.calibrates else []
    for (size, measured_s), (simulated_s, label) in zip(run.times_by_size().items(), simulated, strict=True):
        row = {
            "bytes": size,
            "algorithm": label,
            "fitted": size in fitted,
            "error": simulated_s / measured_s - 1,
        }
        for side, seconds in (("measured", measured_s), ("simulated", simulated_s)):
            algbw, busbw = bandwidths(run.opcode, run.ranks, size, seconds)
            row |= {f"{side}_s": seconds, f"{side}_algbw_gb_per_s": algbw, f"{side}_busbw_gb_per_s": busbw}
        rows.append(row)
    return pd.DataFrame(rows)
