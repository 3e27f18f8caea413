"""What a node holds, and the nodes that are built in. docs/clusters.md gives the sources of their figures."""

from dataclasses import dataclass

import numpy as np

from parasim.arrays import IntArray
from parasim.workloads.processors import PROCESSORS, Processor

SWITCH, MESH = "switch", "mesh"


@dataclass(frozen=True)
class Node:
    """Rates are in bytes a second, each way."""

    processor: Processor
    scale_up: float  # of one GPU, over all its links
    nic: float
    gpus_per_node: int = 8
    nics_per_node: int = 8
    gpus_per_domain: int = 8
    scale_up_topology: str = SWITCH

    @property
    def rails(self) -> int:
        """The NICs of one GPU are on the same rail."""
        return min(self.nics_per_node, self.gpus_per_node)

    @property
    def nics_per_rail(self) -> int:
        return self.nics_per_node // self.rails

    @property
    def shares_nics(self) -> bool:
        return self.nics_per_node < self.gpus_per_node

    @property
    def rail_of_gpu(self) -> IntArray:
        """By its place in the node. Neighbours share a NIC."""
        return np.arange(self.gpus_per_node) * self.rails // self.gpus_per_node


_GB_PER_S, _GBIT_PER_S = 1e9, 1e9 / 8

NODES = {
    "dgx-a100": Node(PROCESSORS["A100-80GB"], 300 * _GB_PER_S, 200 * _GBIT_PER_S),
    "dgx-h100": Node(PROCESSORS["H100"], 450 * _GB_PER_S, 400 * _GBIT_PER_S),
    "dgx-h200": Node(PROCESSORS["H200"], 450 * _GB_PER_S, 400 * _GBIT_PER_S),
    "dgx-b200": Node(PROCESSORS["B200"], 900 * _GB_PER_S, 400 * _GBIT_PER_S),
    "gb200-nvl72": Node(
        PROCESSORS["GB200"],
        900 * _GB_PER_S,
        400 * _GBIT_PER_S,
        gpus_per_node=4,
        nics_per_node=4,
        gpus_per_domain=72,
    ),
    "mi300x": Node(PROCESSORS["MI300X"], 448 * _GB_PER_S, 400 * _GBIT_PER_S, scale_up_topology=MESH),
}
