"""The narrowest cut between two sets of nodes."""

import numpy as np

from parasim.arrays import IntArray
from parasim.system.links import Links

EITHER_SIDE = -1
_FLOW_UNITS = 2**30  # of all links together: SciPy's maximum flow counts in 32 bits


def cut_bytes_per_s(links: Links, side: IntArray, start: int = 0) -> float:
    """The most that can flow from the side `start` to the other. A node's `side` is 0, 1 or EITHER_SIDE."""
    is_behind = side == start
    if (side == EITHER_SIDE).any():
        is_behind = _behind_narrowest_cut(links, side, start)
    return float(links.bytes_per_s[is_behind[links.source] & ~is_behind[links.target]].sum())


def _behind_narrowest_cut(links: Links, side: IntArray, start: int) -> np.ndarray:
    """By node: whether more could still flow to it, once the flow to the other side is at its most."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    count = len(side) + 2
    node = np.where(side == EITHER_SIDE, np.arange(2, count), side).astype(np.int32)
    source, target = node[links.source], node[links.target]
    share = links.bytes_per_s / links.bytes_per_s.sum()
    units = np.rint(share * _FLOW_UNITS).astype(np.int32) * (source != target)
    graph = csr_array((units, (source, target)), shape=(count, count))
    unused = graph - maximum_flow(graph, start, 1 - start).flow
    return np.isin(node, breadth_first_order(unused > 0, start, return_predecessors=False))
