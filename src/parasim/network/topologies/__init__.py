"""The topologies that the embedded engines model, by SuperSim's names."""

from collections.abc import Callable

from parasim.network.settings import Reader
from parasim.network.topologies import custom, dragonfly, fat_tree, grid, hyperx, single_router
from parasim.network.topology import Topology

# Each reads the settings under /network.
TOPOLOGIES: dict[str, Callable[[Reader], Topology]] = {
    "torus": grid.torus,
    "mesh": grid.mesh,
    "single_router": single_router.single_router,
    "fat_tree": fat_tree.fat_tree,
    "hyperx": hyperx.hyperx,
    "dragonfly": dragonfly.dragonfly,
    "custom": custom.custom,  # ours alone
}
