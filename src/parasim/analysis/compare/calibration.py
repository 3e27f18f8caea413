"""Fitting a model's parameters to measured times.

A simulated time is close to linear in the parameters. So a round simulates each case once for each parameter, and
searches on the linear stand-in that this gives, where a trial costs nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import least_squares

from parasim.analysis.compare.model import Model, Parameters
from parasim.analysis.compare.replay import Case
from parasim.analysis.compare.runs import Run
from parasim.arrays import FloatArray
from parasim.collectives.bandwidth import bus_factor
from parasim.errors import InputError
from parasim.io.progress import progress_bar

INSIDE_RATIO = 10  # how much faster a link inside a node is taken to be, if no run tells
_ROUNDS = 4
_STEP = 0.1  # of a parameter, for its slope: well above the rounding to cycles
_SETTLED = 0.02  # the search ends once no parameter moves by more
OUTLIER = 0.05  # a relative error beyond this counts by its size, and no longer by its square
_PULL = 2e-3  # towards the first guess: it decides only what the measurements leave open
_REACH = np.log(1000.0)  # how far a parameter may go from the first guess
_DISTINCT = 0.05  # a parameter is open if the others can make up for doubling it, to within this error
_TIMES_S = (1e-9, 1e5)
_BYTE_S = (1e-15, 1e-3)
_NAMES = {
    "byte_s": "link speed",
    "latency_s": "latency",
    "overhead_s": "overhead",
    "inside_byte_s": "speed inside a node",
}


@dataclass(frozen=True)
class Calibration:
    parameters: Parameters
    open_parameters: list[str]  # in words: those that other values would fit as well


def check_times(runs: Sequence[Run]) -> None:
    for run in runs:
        for size, time in run.times_by_size().items():
            if not _TIMES_S[0] <= time <= _TIMES_S[1]:
                raise InputError(f"{run.source}: {time:g} s for {size} bytes is no time that a network takes")


def first_guess(runs: Sequence[Run], hold_out: bool) -> Parameters:
    """The best bus bandwidth, and the shortest time spread evenly over the steps of a tree."""
    check_times(runs)
    byte_s, step_s = np.inf, np.inf
    for run in runs:
        for size, time in list(run.times_by_size().items())[:: 2 if hold_out else 1]:
            if run.nodes > 1 or all(each.nodes == 1 for each in runs):
                byte_s = min(byte_s, time / size / bus_factor(run.opcode, run.ranks))
            step_s = min(step_s, time / np.ceil(np.log2(run.ranks)))
    return Parameters(float(np.clip(byte_s, *_BYTE_S)), step_s / 2, step_s / 2)


def calibrate(
    model: Model, cases: Sequence[Case], guess: Parameters, fixed: dict[str, float], engine: str
) -> Calibration:
    """`fixed` holds the parameters that the user gave, by their names in Parameters."""
    fit = _Fit(model, [case for case in cases if not case.is_held_out], guess, fixed, engine)
    values = best = fit.start
    least_loss = np.inf
    with progress_bar("calibrating", total=_ROUNDS) as bar:
        for done in range(_ROUNDS + 1):
            times, *stepped = fit.simulate(values, with_steps=done < _ROUNDS)
            if (loss := fit.loss(times.min(axis=1), values)) < least_loss:
                least_loss, best = loss, values
            if done == _ROUNDS:
                break
            slopes = fit.slopes(values, times, stepped)
            earlier, values = values, fit.search(values, times, slopes)
            bar.update()
            if np.abs(np.log(values / earlier)).max() < _SETTLED and done:
                (settled,) = fit.simulate(values, with_steps=False)
                best = values if fit.loss(settled.min(axis=1), values) < least_loss else best
                break
    return Calibration(fit.parameters(best), fit.open_parameters(best, times, slopes))


class _Fit:
    """`values` are those of the free parameters. `times` has a row a case and a column an algorithm."""

    def __init__(
        self, model: Model, cases: list[Case], guess: Parameters, fixed: dict[str, float], engine: str
    ) -> None:
        self.model, self.cases, self.engine = model, cases, engine
        self.guess = guess._replace(**fixed)
        self.free = [name for name in ("byte_s", "latency_s", "overhead_s") if name not in fixed]
        if model.nodes and "inside_byte_s" not in fixed and any(case.run.nodes == 1 for case in cases):
            self.free.append("inside_byte_s")
            inside = first_guess([case.run for case in cases if case.run.nodes == 1], hold_out=True)
            self.guess = self.guess._replace(inside_byte_s=inside.byte_s)
        if len(cases) < len(self.free):
            raise InputError(f"{len(cases)} sizes are too few to fit {len(self.free)} parameters")
        self.start = np.array([getattr(self.guess, name) for name in self.free])
        self.measured = np.array([case.measured_s for case in cases])

    def parameters(self, values: FloatArray) -> Parameters:
        parameters = self.guess._replace(**dict(zip(self.free, values.tolist(), strict=True)))
        if self.model.nodes and parameters.inside_byte_s is None:
            return parameters._replace(inside_byte_s=parameters.byte_s / INSIDE_RATIO)
        return parameters

    def simulate(self, values: FloatArray, with_steps: bool) -> list[FloatArray]:
        """The times at `values`, and then with each a step larger: together, so that a case is lowered once."""
        trials = [values, *(values + np.diag(values * _STEP) if with_steps else [])]
        systems = [self.model.system(self.parameters(trial)) for trial in trials]
        rows = [case.simulate(systems, self.engine) for case in self.cases]
        width = max(map(len, rows))
        return list(np.moveaxis(np.array([row + row[-1:] * (width - len(row)) for row in rows]), -1, 0))

    def slopes(self, values: FloatArray, times: FloatArray, stepped: list[FloatArray]) -> FloatArray:
        slopes = [(each - times) / (value * _STEP) for value, each in zip(values, stepped, strict=True)]
        return np.maximum(np.stack(slopes, axis=-1), 0)

    def residuals(self, predicted: FloatArray, values: FloatArray) -> FloatArray:
        return np.concatenate([np.log(predicted / self.measured), _PULL * np.log(values / self.start)])

    def loss(self, predicted: FloatArray, values: FloatArray) -> float:
        return float(np.hypot(OUTLIER, self.residuals(predicted, values)).sum())

    def search(self, values: FloatArray, times: FloatArray, slopes: FloatArray) -> FloatArray:
        """The best values on the stand-in, from several starts, since a change of algorithm makes ridges."""
        rest = np.maximum(times - slopes @ values, 1e-6 * times)

        def residuals(logs: FloatArray) -> FloatArray:
            trial = self.start * np.exp(logs)
            return self.residuals((rest + slopes @ trial).min(axis=1), trial)

        choices = [(0.0, -3.0) if name in ("latency_s", "overhead_s") else (0.0,) for name in self.free]
        found = [
            least_squares(residuals, start, bounds=(-_REACH, _REACH), loss="soft_l1", f_scale=OUTLIER)
            for start in product(*choices)
        ]
        return self.start * np.exp(min(found, key=lambda each: each.cost).x)

    def open_parameters(self, values: FloatArray, times: FloatArray, slopes: FloatArray) -> list[str]:
        rows, fastest = np.arange(len(times)), times.argmin(axis=1)
        shares = slopes[rows, fastest] * values / times[rows, fastest, np.newaxis]
        names = []
        for index, name in enumerate(self.free):
            own, others = shares[:, index], np.delete(shares, index, axis=1)
            left = own - others @ np.linalg.lstsq(others, own)[0] if others.size else own
            if np.abs(left).max() < _DISTINCT:
                names.append(_NAMES[name])
        return names
