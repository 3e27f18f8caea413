"""Fit NCCL's constants to measured curves, and report the error with each cluster left out of the fit in turn.

    python scripts/fit_nccl.py [TABLE.csv] [--dry-run]

The table is one for `parasim compare`, by default the published curves that ParaSim has. A simulated time is linear in
the constants, taken as times a byte, until another link becomes the slowest. So each point is simulated once for each
constant, all fits work on those slopes, and the errors that are reported come from simulating again.
"""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from parasim.analysis.compare.collective_times import BANDS, Point, compare, read_points, summary
from parasim.collectives.libraries.nccl.constants import FILE, VERSION, Constants, fitted
from parasim.io.resources import MEASURED_COLLECTIVES

# What NCCL's own model assumes. Where the curves say little of a constant, it departs from that as the
# other generations do.
ASSUMED = {
    "ampere": Constants(6.6e-6, 0.6e-6, 0.8, 0.68, 24e9),
    "hopper": Constants(6.6e-6, 0.6e-6, 0.8, 0.68, 40e9),
    "blackwell": Constants(6.6e-6, 0.6e-6, 0.8, 0.59, 55e9),
}
_SCATTER = dict(zip(BANDS, (0.05, 0.15, 0.25), strict=True))  # of like clusters
_POWERS = np.array([1, 1, -1, -1, -1])  # to which a time is proportional
# Of each assumption: NCCL's rates are closer than its latencies.
_DOUBT = np.array([0.5, 0.5, 0.02, 0.15, 0.25])
_NUDGE = 0.02  # of a constant, to find a slope


def simulated_s(point: Point, constants: Constants) -> float:
    return point.simulated_s({f"nccl_{name}": value for name, value in constants._asdict().items()})


class Slopes:
    """The points' times near the constants `at`."""

    def __init__(self, points: Sequence[Point], at: dict[str, Constants]) -> None:
        self.at = at
        self.generation = np.array([list(ASSUMED).index(point.cluster.generation.name) for point in points])
        self.site = np.array([point.site for point in points])
        self.measured_s = np.array([point.measured_s for point in points])
        self.scatter = np.array([_SCATTER[point.band] for point in points])
        # The sizes of one curve err together, so those in a band count as one measurement.
        neighbours = Counter((point.curve, point.band) for point in points)
        self.weight = np.array([1 / neighbours[point.curve, point.band] for point in points])
        rows = [self._row(point, at[point.cluster.generation.name]) for point in points]
        self.time_s, self.slopes_s = np.array(rows)[:, 0], np.array(rows)[:, 1:]

    @staticmethod
    def _row(point: Point, constants: Constants) -> list[float]:
        time_s = simulated_s(point, constants)
        nudged = (_scaled(constants, 1 + _NUDGE * unit) for unit in np.eye(len(constants))[1:])
        return [
            time_s,
            constants.launch_s,
            *((simulated_s(point, each) - time_s) / _NUDGE for each in nudged),
        ]

    def fit(self, without: str | None = None) -> dict[str, Constants]:
        """The loss grows with an error's logarithm, so that a few odd curves cannot pull the rest."""
        used = self.site != without
        assumed = np.log([np.divide(ASSUMED[name], self.at[name]) for name in ASSUMED]) * _POWERS

        def residuals(flat: np.ndarray) -> np.ndarray:
            logs = flat.reshape(assumed.shape)
            time_s = self.time_s + (self.slopes_s * np.expm1(logs)[self.generation]).sum(axis=1)
            errors = (np.log(time_s / self.measured_s) / self.scatter)[used]
            common = (logs - assumed).mean(axis=0)
            doubts = np.vstack([common, logs - assumed - common]) / _DOUBT
            return np.append(np.sign(errors) * np.sqrt(self.weight[used] * np.log1p(errors**2)), doubts)

        factors = np.exp(least_squares(residuals, np.zeros(assumed.size)).x).reshape(assumed.shape)
        return {name: _scaled(self.at[name], row) for name, row in zip(ASSUMED, factors, strict=True)}


def _scaled(constants: Constants, factors: np.ndarray) -> Constants:
    """So that the time which each stands for grows by its factor."""
    return Constants(*(np.array(constants) * factors**_POWERS).tolist())


def errors_left_out(slopes: Slopes, points: Sequence[Point]) -> pd.DataFrame:
    """Of each point, simulated with the constants that the other clusters give."""
    without = {site: slopes.fit(site) for site in {point.site for point in points}}
    return errors(points, [without[point.site] for point in points])


def errors(points: Sequence[Point], constants: Sequence[dict[str, Constants]]) -> pd.DataFrame:
    pairs = zip(points, constants, strict=True)
    return compare(points, [simulated_s(point, each[point.cluster.generation.name]) for point, each in pairs])


@click.command(help=__doc__)
@click.argument(
    "table", type=click.Path(exists=True, dir_okay=False, path_type=Path), default=MEASURED_COLLECTIVES
)
@click.option("--dry-run", is_flag=True, help="Leave the file of constants as it is.")
def main(table: Path, dry_run: bool) -> None:
    points = read_points(table)
    # A rough fit first, to take the slopes near the end.
    slopes = Slopes(points, Slopes(points[::4], ASSUMED).fit())
    best = {
        name: Constants(*(float(f"{each:.3g}") for each in values)) for name, values in slopes.fit().items()
    }
    if not dry_run:
        stored = {"version": VERSION, "generations": {name: each._asdict() for name, each in best.items()}}
        FILE.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
        fitted.cache_clear()
    left_out = errors_left_out(slopes, points)
    worst = left_out.groupby(["curve", "band"]).error.agg(
        error=lambda each: each.abs().median(), bias="median"
    )
    for title, frame in {
        "Constants": pd.DataFrame(best, Constants._fields).T,
        "Error with all clusters in the fit": summary(errors(points, [best] * len(points))),
        "Error with each cluster left out": summary(left_out),
        "The worst curves": worst.nlargest(25, "error"),
    }.items():
        click.echo(f"\n{title}\n{frame.to_string(float_format='{:.3g}'.format)}")


if __name__ == "__main__":
    main()
