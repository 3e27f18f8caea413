"""Fit NCCL's constants to measured curves, and report the error with each cluster left out of the fit in turn.

    python scripts/fit_nccl.py collectives.csv [--dry-run]

The table has a row for each curve and size, with the columns that `read_points` takes. A simulated time is linear in
the constants, taken as times a byte, until another link becomes the slowest. So each point is simulated once for each
constant, all fits work on those slopes, and the errors that are reported come from simulating again.
"""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import parasim
from parasim.collectives.libraries.nccl.constants import FILE, VERSION, Constants, fitted
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.workloads.processors import PROCESSORS

# What NCCL's own model assumes. Where the curves say little of a constant, it departs from that as the
# other generations do.
ASSUMED = {
    "ampere": Constants(6.6e-6, 0.6e-6, 0.8, 0.68, 24e9),
    "hopper": Constants(6.6e-6, 0.6e-6, 0.8, 0.68, 40e9),
    "blackwell": Constants(6.6e-6, 0.6e-6, 0.8, 0.59, 55e9),
}
NODES = {
    "A100": "dgx-a100",
    "H100": "dgx-h100",
    "H200": "dgx-h200",
    "B200": "dgx-b200",
    "GB200": "gb200-nvl72",
}
FABRICS = ("", "InfiniBand", "RoCE", "RDMA")  # others have transports of their own
BANDS = {
    "From 128 MiB": (2**27, 0.05),
    "1 to 128 MiB": (2**20, 0.15),
    "Smaller": (0, 0.25),
}  # with their scatter
_POWERS = np.array([1, 1, -1, -1, -1])  # to which a time is proportional
_DOUBT = np.array(
    [0.5, 0.5, 0.02, 0.15, 0.25]
)  # of each assumption: NCCL's rates are closer than its latencies
_NUDGE = 0.02  # of a constant, to find a slope
_NOMINAL = 1.001  # nccl-tests rounds a size down to a multiple of the ranks


class Point(NamedTuple):
    curve: str
    site: str  # the table's `cluster`
    cluster: parasim.Cluster
    algorithm: str
    opcode: str
    size: int
    measured_s: float

    @property
    def band(self) -> str:
        return next(name for name, (least, _) in BANDS.items() if self.size * _NOMINAL >= least)

    def simulated_s(self, constants: Constants) -> float:
        ranks = self.cluster.nodes * self.cluster.gpus_per_node
        overrides = {f"nccl_{name}": value for name, value in constants._asdict().items()}
        graph = _graph(self.opcode, ranks, self.size)
        return float(
            parasim.simulate(graph, self.cluster, self.algorithm, overrides=overrides).finish_s.max()
        )


def _graph(opcode: str, ranks: int, size: int) -> Graph:
    if opcode != "sendrecv":
        return parasim.workloads.collective(opcode, ranks=ranks, size=size)
    build, triples = Builder(), tuple(((rank - 1) % ranks, rank, (rank + 1) % ranks) for rank in range(ranks))
    shift = build.instruction(opcode, opcode, bytes_in=float(size), bytes_out=float(size), groups=triples)
    return Graph(opcode, build.subroutine("main", [shift]))


def read_points(path: Path) -> list[Point]:
    """Those on GPUs and fabrics that the model covers."""
    points = []
    for row in pd.read_csv(path, dtype=str, keep_default_na=False).itertuples():
        node = NODES.get(row.gpu.partition("-")[0])
        if not node or row.fabric.partition(" ")[0] not in FABRICS:
            continue
        processor = {"processor": row.gpu} if row.gpu in PROCESSORS else {}
        nics = {"nics_per_node": row.nics_per_node, "nic": f"{row.nic_gbps} Gb/s"} if row.nic_gbps else {}
        cluster = parasim.Cluster(
            node=node, nodes=row.nodes, gpus_per_node=row.gpus_per_node, **nics, **processor
        )
        algorithm = f"nccl algo={row.forced or 'auto'} nvls={row.nvls != 'off'}"
        opcode = row.collective.replace("alltoall", "all_to_all").replace("_", "-")
        points.append(
            Point(
                row.curve, row.cluster, cluster, algorithm, opcode, int(row.bytes), float(row.time_us) / 1e6
            )
        )
    return points


class Slopes:
    """The points' times near the constants `at`."""

    def __init__(self, points: Sequence[Point], at: dict[str, Constants]) -> None:
        self.at = at
        self.generation = np.array([list(ASSUMED).index(point.cluster.generation.name) for point in points])
        self.site = np.array([point.site for point in points])
        self.measured_s = np.array([point.measured_s for point in points])
        self.scatter = np.array([BANDS[point.band][1] for point in points])
        # The sizes of one curve err together, so those in a band count as one measurement.
        neighbours = Counter((point.curve, point.band) for point in points)
        self.weight = np.array([1 / neighbours[point.curve, point.band] for point in points])
        rows = [self._row(point, at[point.cluster.generation.name]) for point in points]
        self.time_s, self.slopes_s = np.array(rows)[:, 0], np.array(rows)[:, 1:]

    @staticmethod
    def _row(point: Point, constants: Constants) -> list[float]:
        time_s = point.simulated_s(constants)
        nudged = (_scaled(constants, 1 + _NUDGE * unit) for unit in np.eye(len(constants))[1:])
        return [time_s, constants.launch_s, *((point.simulated_s(each) - time_s) / _NUDGE for each in nudged)]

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
    ratios = [
        point.simulated_s(each[point.cluster.generation.name]) / point.measured_s
        for point, each in zip(points, constants, strict=True)
    ]
    columns = {name: [getattr(point, name) for point in points] for name in ("curve", "site", "band", "size")}
    return pd.DataFrame(columns).assign(ratio=ratios, error=np.abs(np.array(ratios) - 1))


def summary(table: pd.DataFrame, by: str | list[str] = "band") -> pd.DataFrame:
    return table.groupby(by).error.agg(points="size", median="median", p90=lambda each: each.quantile(0.9))


@click.command(help=__doc__)
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Leave the file of constants as it is.")
def main(table: Path, dry_run: bool) -> None:
    points = read_points(table)
    slopes = Slopes(
        points, Slopes(points[::4], ASSUMED).fit()
    )  # a rough fit first, to take the slopes near the end
    best = {
        name: Constants(*(float(f"{each:.3g}") for each in values)) for name, values in slopes.fit().items()
    }
    if not dry_run:
        stored = {"version": VERSION, "generations": {name: each._asdict() for name, each in best.items()}}
        FILE.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")
        fitted.cache_clear()
    left_out = errors_left_out(slopes, points)
    worst = left_out.groupby(["curve", "band"]).agg(error=("error", "median"), ratio=("ratio", "median"))
    for title, frame in {
        "Constants": pd.DataFrame(best, Constants._fields).T,
        "Error with all clusters in the fit": summary(errors(points, [best] * len(points))),
        "Error with each cluster left out": summary(left_out),
        "The same by cluster": summary(left_out, ["site", "band"]),
        "The worst curves, with simulated over measured time": worst.nlargest(25, "error"),
    }.items():
        click.echo(f"\n{title}\n{frame.to_string(float_format='{:.3g}'.format)}")


if __name__ == "__main__":
    main()
