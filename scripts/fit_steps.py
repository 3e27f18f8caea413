"""Fit `StepFit` of workloads/training/generations.py to measured training runs, and write step_fit.json.

    python scripts/fit_steps.py [RUNS.csv] [--simulations FILE.json] [--dry-run]

RUNS.csv is a table for `parasim compare`, with a `family` column, by default the published runs that ParaSim has.
Doubtful runs and variants of a GPU are left out.

Each run is simulated once, with the present constants. From there its time is taken to follow the computation of its
busiest stage, which is linear in the constants. That is not so where a run waits for the network, so run the script
again after a large change. The errors are those of each family when it is left out of the fit.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from tqdm import tqdm

from parasim.analysis.compare import training_runs
from parasim.api import simulate
from parasim.arrays import FloatArray
from parasim.errors import collected_warnings
from parasim.io.resources import MEASURED_STEPS
from parasim.io.tables import Row
from parasim.workloads.processors import PROCESSORS
from parasim.workloads.training.actions import Action, Alongside, Compute, Repeat
from parasim.workloads.training.generations import GENERATIONS, STEP_FIT_FILE, VERSION, StepFit
from parasim.workloads.training.generator import Training, graph_of
from parasim.workloads.training.options import FP8
from parasim.workloads.training.stage import Stage
from parasim.workloads.training.step import Step

# The fitted constants, each with the standard deviation of its logarithm around its estimate.
_DOUBT = {
    "sustained": 0.15,
    "sustained_fp8": 0.15,
    "memory_share": 0.5,
    "attention_backward": 0.3,
    "contention": 1.0,
}
# A generation has few families, and their software differs more than the GPUs do. So the generations share a value,
# from which each may differ by this part of the doubt.
_OWN_SHARE = 0.2
_NOISE = 0.05  # larger errors count linearly


class Run(NamedTuple):
    family: str
    kind: str
    generation: str
    is_fp8: bool
    measured_s: float
    memory_error: float
    fixed_s: float
    slopes: list[float]  # its time is `fixed_s` and the product of these with `terms`


def terms(fit: StepFit) -> FloatArray:
    """The functions of the constants in which computation is linear."""
    inverses = [1 / fit.sustained, 1 / fit.sustained_fp8, 1 / fit.memory_share]
    return np.array([*inverses, fit.attention_backward / fit.sustained, fit.contention])


def from_terms(values: FloatArray) -> StepFit:
    return StepFit(*(1 / values[:3]), values[3] / values[0], values[4])


def step_with(training: Training, fit: StepFit) -> Step:
    generation = GENERATIONS[str(training.processor.kernels_like)]._replace(steps=fit)
    return Step(training.sized_model(), training.ranks, training.processor, training, generation)


def computation_s(actions: Sequence[Action]) -> float:
    total = 0.0
    for action in actions:
        if isinstance(action, Repeat):
            total += action.count * computation_s(action.actions)
        elif isinstance(action, Compute | Alongside):
            total += (action if isinstance(action, Compute) else action.compute).seconds
    return total


def busiest_s(step: Step) -> float:
    """The computation of the stage with the most FLOPs, and the bubble that goes with it."""
    stages, schedule = range(step.mesh.stages), step.schedule
    flops = [
        sum(op.flops for chunk in step.chunks_of(each) for layer in chunk for op in layer.ops)
        for each in stages
    ]
    bubble = (schedule.stages - 1) / (schedule.chunks * schedule.microbatches)
    return computation_s(Stage(int(np.argmax(flops)), step).actions()) * (1 + bubble)


def simulated(row: Row) -> Run:
    setup = training_runs.setup_of(row)
    step, generation = setup.training.step(), str(setup.training.processor.kernels_like)
    with collected_warnings([]):
        step_s = float(simulate(graph_of(step), setup.cluster).finish_s.max())
    start = terms(GENERATIONS[generation].steps)
    changes = np.diag(start / 100)
    changed_s = [busiest_s(step_with(setup.training, from_terms(start + each))) for each in changes]
    slopes = (np.array(changed_s) - busiest_s(step)) / changes.diagonal()
    memory_error = step.memory.total / 1e9 / (row.number("peak_memory_gb", 0) or np.nan) - 1
    about = row.text("family"), setup.kind, generation, setup.training.precision == FP8
    return Run(*about, training_runs.measured_s(row), memory_error, step_s - slopes @ start, slopes.tolist())


def errors(runs: Sequence[Run], fits: dict[str, StepFit]) -> FloatArray:
    of = {name: terms(fit) for name, fit in fits.items()}
    return np.array([(run.fixed_s + of[run.generation] @ run.slopes) / run.measured_s - 1 for run in runs])


def fitted(runs: Sequence[Run]) -> dict[str, StepFit]:
    """Runs in FP8 get only their own constant, so that errors in their products and casts do not bend the others."""
    is_of_fp8 = np.array([name == "sustained_fp8" for name in _DOUBT])
    deviations = np.zeros((1 + len(GENERATIONS), len(_DOUBT)))
    for is_fp8 in (False, True):
        if own := [run for run in runs if run.is_fp8 == is_fp8]:
            deviations = refitted(own, deviations, is_of_fp8 == is_fp8)
    return fits_of(deviations)


def fits_of(deviations: FloatArray) -> dict[str, StepFit]:
    """From a row that all generations share and a row for each, in units of the doubt."""
    estimates, doubt = np.array([getattr(StepFit(), name) for name in _DOUBT]), np.array([*_DOUBT.values()])
    values = estimates * np.exp(doubt * (deviations[0] + _OWN_SHARE * deviations[1:]))
    return {name: StepFit(*each) for name, each in zip(GENERATIONS, values.tolist(), strict=True)}


def refitted(runs: Sequence[Run], deviations: FloatArray, is_free: np.ndarray) -> FloatArray:
    """The deviations, with those of the free constants fitted to these runs."""
    # The runs of one family on one generation share their software, so n of them count as √n.
    groups = [(run.family, run.generation) for run in runs]
    weights = np.array([groups.count(group) for group in groups]) ** -0.5

    def with_free(free: FloatArray) -> FloatArray:
        changed = deviations.copy()
        changed[:, is_free] = free.reshape(len(changed), -1)
        return changed

    def residuals(free: FloatArray) -> FloatArray:
        misses = np.log1p(errors(runs, fits_of(with_free(free)))) / _NOISE
        softened = misses * np.sqrt(2 / (1 + np.hypot(1, misses)))
        return np.concatenate([np.sqrt(weights) * softened, free])

    return with_free(least_squares(residuals, deviations[:, is_free].ravel(), ftol=1e-6).x)


def held_out_errors(runs: Sequence[Run]) -> FloatArray:
    families, found = np.array([run.family for run in runs]), np.empty(len(runs))
    for family in set(families):
        fits = fitted([run for run in runs if run.family != family])
        found[families == family] = errors([run for run in runs if run.family == family], fits)
    return found


def summary(runs: Sequence[Run], signed: FloatArray) -> pd.DataFrame:
    return training_runs.summary(pd.DataFrame(runs).assign(error=signed, doubtful=False))


def usable_rows(path: Path) -> list[Row]:
    rows = training_runs.read_rows(path)
    return [row for row in rows if not training_runs.is_doubtful(row) and row.text("gpu") in PROCESSORS]


@click.command(help=__doc__)
@click.argument("table", type=click.Path(exists=True, path_type=Path), default=MEASURED_STEPS)
@click.option(
    "--simulations", type=Path, help="Keep the simulations in this file, and take those that it has."
)
@click.option("--dry-run", is_flag=True, help="Do not write the constants.")
def main(table: Path, simulations: Path | None, dry_run: bool) -> None:
    known = json.loads(simulations.read_text()) if simulations and simulations.exists() else {}
    runs = []
    for row in tqdm(usable_rows(table), unit="run", disable=None):
        if (key := json.dumps(row.cells)) not in known:
            known[key] = simulated(row)
            if simulations:
                simulations.write_text(json.dumps(known))
        runs.append(Run(*known[key]))
    fits = fitted(runs)
    for title, signed in (("Left out in turn", held_out_errors(runs)), ("All fitted", errors(runs, fits))):
        print(title, summary(runs, signed).to_string(index=False, float_format="{:.1%}".format), sep="\n")
    constants = {
        name: {key: float(f"{getattr(fit, key):.3g}") for key in _DOUBT} for name, fit in fits.items()
    }
    print(pd.DataFrame(constants))
    if not dry_run:
        STEP_FIT_FILE.write_text(json.dumps({"version": VERSION, "generations": constants}, indent=2) + "\n")


if __name__ == "__main__":
    main()
