"""A table of measured collectives, a row for each curve and size, set against `nccl` on each row's cluster."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from parasim.analysis.compare.replay import graph_of
from parasim.analysis.compare.runs import opcode_named
from parasim.api import simulate
from parasim.errors import InputError, located, warn
from parasim.io.files import PathLike
from parasim.io.progress import progress_bar
from parasim.io.tables import Row, read_table
from parasim.io.units import whole_number
from parasim.system.cluster.nodes import NODES
from parasim.system.cluster.options import Cluster
from parasim.workloads.processors import PROCESSORS

BANDS = {"From 128 MiB": 2**27, "1 to 128 MiB": 2**20, "Smaller": 0}
_NOMINAL = 1.001  # nccl-tests rounds a size down to a multiple of the ranks
_NODE_OF_GPU = {node.processor.name.partition("-")[0]: name for name, node in NODES.items()}
_FABRICS = ("", "infiniband", "roce", "rdma")  # others have transports of their own
_REQUIRED = ("curve", "cluster", "gpu", "nodes", "gpus_per_node", "collective", "bytes", "time_us")
_OPTIONAL = ("nics_per_node", "nic_gbps", "fabric", "nvls", "forced")


class Point(NamedTuple):
    curve: str
    site: str  # the table's `cluster`
    cluster: Cluster
    algorithm: str
    opcode: str
    size: int
    measured_s: float

    @property
    def band(self) -> str:
        return next(name for name, least in BANDS.items() if self.size * _NOMINAL >= least)

    def simulated_s(self, overrides: Mapping[str, float] | None = None) -> float:
        ranks = (self.cluster.nodes or 1) * self.cluster.hardware.gpus_per_node
        graph = graph_of(self.opcode, (tuple(range(ranks)),), self.size)
        with located(self.curve):
            return float(simulate(graph, self.cluster, self.algorithm, overrides=overrides).finish_s.max())


def read_points(path: PathLike) -> list[Point]:
    """Those on GPUs and fabrics that the model covers."""
    rows = read_table(path, {column: (column,) for column in (*_REQUIRED, *_OPTIONAL)}, _OPTIONAL)
    points = [_point(row) for row in rows if _is_covered(row)]
    kinds = sorted(
        {f"{row.text('gpu')} {row.text('fabric')}".strip() for row in rows if not _is_covered(row)}
    )
    if not points:
        raise InputError(f"{path}: none of its GPUs and fabrics is modelled: {', '.join(kinds)}")
    if kinds:
        warn(f"{path}: these are not modelled, and left out: {', '.join(kinds)}")
    return points


def _is_covered(row: Row) -> bool:
    fabric = row.text("fabric").partition(" ")[0].lower()
    return row.text("gpu").partition("-")[0].upper() in _NODE_OF_GPU and fabric in _FABRICS


def _point(row: Row) -> Point:
    gpu = row.text("gpu").upper()
    options: dict[str, Any] = {"processor": gpu} if gpu in PROCESSORS else {}
    options |= {column: row.number(column) for column in ("nodes", "gpus_per_node")}
    if row.text("nics_per_node"):
        options["nics_per_node"] = row.number("nics_per_node")
    if row.text("nic_gbps"):
        options["nic"] = f"{row.number('nic_gbps')} Gb/s"
    size, measured_s = row.number("bytes"), row.number("time_us") / 1e6
    if not measured_s:
        raise row.error("time_us", "a collective takes more than 0 seconds")
    with located(row.place):
        return Point(
            row.text("curve"),
            row.text("cluster"),
            Cluster(node=_NODE_OF_GPU[gpu.partition("-")[0]], **options),
            f"nccl algo={row.text('forced') or 'auto'} nvls={row.text('nvls') or 'on'}",
            opcode_named(row.text("collective")),
            whole_number("bytes", size, least=1),
            measured_s,
        )


def compare(points: Sequence[Point], simulated_s: Sequence[float] | None = None) -> pd.DataFrame:
    """A row for each point. A fit gives the times that its own constants lead to."""
    if simulated_s is None:
        simulated_s = [point.simulated_s() for point in progress_bar("simulating", points)]
    columns = ["curve", "cluster", "collective", "bytes", "band", "measured_s"]
    rows = [(each.curve, each.site, each.opcode, each.size, each.band, each.measured_s) for each in points]
    table = pd.DataFrame(rows, columns=columns).assign(simulated_s=simulated_s)
    return table.assign(error=table["simulated_s"] / table["measured_s"] - 1)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """The absolute errors in each band of sizes: of all clusters, and then of each."""
    rows = []
    for band in BANDS:
        signed = table["error"][table["band"] == band]
        rows += [
            (band, cluster, len(own), own.abs().median(), own.abs().quantile(0.9), own.median())
            for cluster, own in [("all", signed), *signed.groupby(table["cluster"])]
            if len(own)
        ]
    return pd.DataFrame(rows, columns=["band", "cluster", "times", "median_error", "p90_error", "bias"])
