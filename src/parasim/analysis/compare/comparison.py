"""Measured against simulated: on a given system, or on one that is calibrated first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from parasim.analysis.compare.calibration import INSIDE_RATIO, calibrate, first_guess
from parasim.analysis.compare.model import IN_ORDER, Parameters, model_for, model_from
from parasim.analysis.compare.replay import Case, cases_of, covered_opcodes
from parasim.analysis.compare.runs import Run
from parasim.collectives.bandwidth import bandwidths
from parasim.engines import engine_name
from parasim.errors import InputError, warn
from parasim.system.loading import load_system
from parasim.system.supersim.fitted import with_caveat
from parasim.system.system import System


@dataclass(frozen=True)
class Request:
    system: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    algorithms: Sequence[str] = ()
    engine: str = "flow"
    calibrates: bool = False
    holds_out: bool = False
    fixed: dict[str, float] = field(default_factory=dict)  # by the names in Parameters


@dataclass(frozen=True)
class Comparison:
    system: System
    parameters: Parameters | None  # None unless calibrated
    runs: Sequence[Run]
    tables: list[pd.DataFrame]  # for each run, with a row a size


def compare(runs: Sequence[Run], request: Request) -> Comparison:
    if request.calibrates or engine_name(request.engine) != "supersim":
        request = replace(request, overrides=IN_ORDER | request.overrides)
    if request.calibrates:
        system, parameters, cases = _calibrated(runs, request)
    else:
        assert request.system
        system = load_system(request.system, request.overrides, max(len(run.node_of_rank) for run in runs))
        parameters, cases = None, _cases(runs, system, request)
    progress = tqdm(cases, desc="simulating", delay=1, leave=False, disable=None)
    tables = [pd.DataFrame([_row(case, system, request) for case in own]) for own in progress]
    return Comparison(system, parameters, runs, tables)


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
    for label in request.algorithms:
        if not any(run.opcode in covered_opcodes(label, system) for run in runs):
            timed = ", ".join(dict.fromkeys(run.opcode for run in runs))
            raise InputError(f"the algorithm {label} does none of what was measured: {timed}")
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


def _row(case: Case, system: System, request: Request) -> dict[str, Any]:
    times = [time for (time,) in case.simulate([system], request.engine)]
    fastest, run = int(np.argmin(times)), case.run
    row = {
        "bytes": case.size,
        "algorithm": case.algorithms[fastest],
        "fitted": request.calibrates and not case.is_held_out,
        "error": times[fastest] / case.measured_s - 1,
    }
    for side, seconds in (("measured", case.measured_s), ("simulated", times[fastest])):
        algbw, busbw = bandwidths(run.opcode, run.ranks, case.size, seconds)
        row |= {f"{side}_s": seconds, f"{side}_algbw_gb_per_s": algbw, f"{side}_busbw_gb_per_s": busbw}
    return row
