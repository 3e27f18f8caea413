"""The links of a cluster.

A GPU's own NIC is its link to a leaf. A NIC that GPUs share is a switch between them and the leaf. Half of a
switch's latency lies on each link that touches it, so that the links alone give the time of a path.
"""

import numpy as np

from parasim.arrays import IntArray
from parasim.system.cluster.nodes import MESH
from parasim.system.cluster.options import Cluster
from parasim.system.links import NO_LINK, Channel, LinkList


class ClusterLinks:
    """The switches are those of the fabric, then the shared NICs, then one for each domain.

    A cluster of one domain has no use for a fabric or for NICs, and gets none.
    """

    def __init__(self, cluster: Cluster, nodes: int) -> None:
        self.cluster, self.node = cluster, (node := cluster.hardware)
        self.ranks = nodes * node.gpus_per_node
        self.server, self.gpu = np.divmod(np.arange(self.ranks), node.gpus_per_node)
        self.domain = np.arange(self.ranks) // node.gpus_per_domain
        self.rail = node.rail_of_gpu[self.gpu]
        self.has_scale_up = min(node.gpus_per_domain, self.ranks) > 1
        self.is_mesh = self.has_scale_up and node.scale_up_topology == MESH
        self.fabric = None
        self.tiers: dict[str, range] = {}
        if self.domain[-1] or not self.has_scale_up:
            channel = Channel(node.nic, cluster.switch_latency_s)
            self.fabric, self.leaf_of_rail = cluster.scale_out.wiring(nodes, channel)
            self.leaf_of_rank = self.leaf_of_rail[self.server, self.rail]
            self.tiers |= self.fabric.tiers
        self.switches = self.fabric.switches if self.fabric else 0
        self.shared_nics = self._add_tier("nic", nodes * node.rails * bool(self.fabric and node.shares_nics))
        switched_domains = (self.domain[-1] + 1) * (self.has_scale_up and not self.is_mesh)
        self.nvswitches = self._add_tier("nvswitch", int(switched_domains))
        self.rank_nodes = self.switches + np.arange(self.ranks)
        self.links = LinkList(self.switches)
        self._link_ranks()
        self._link_switches()

    def _add_tier(self, name: str, count: int) -> IntArray:
        first, self.switches = self.switches, self.switches + count
        if count:
            self.tiers[name] = range(first, self.switches)
        return np.arange(first, self.switches)

    def _link_ranks(self) -> None:
        """Each array of links has a row a rank. In a mesh, `to_domain` has a column for each GPU of the node."""
        inner, inner_channel = self._scale_up_ends()
        outer, outer_channel = self._nic_ends()
        ends, widths = np.hstack([inner, outer]), [inner.shape[1], outer.shape[1]]
        channel = np.repeat(np.array([inner_channel, outer_channel]), widths, axis=0)
        outward, inward = np.full((2, *ends.shape), NO_LINK)
        rank, port = np.nonzero(ends != self.rank_nodes[:, np.newaxis])
        outward[rank, port] = self.links.add(
            self.rank_nodes[rank], ends[rank, port], Channel(*channel[port].T)
        )
        rank, port = np.nonzero(ends < self.switches)
        inward[rank, port] = self.links.add(
            ends[rank, port], self.rank_nodes[rank], Channel(*channel[port].T)
        )
        self.to_domain, self.to_nic = np.hsplit(outward, widths[:1])
        self.from_domain, self.from_nic = np.hsplit(inward, widths[:1])

    def _scale_up_ends(self) -> tuple[IntArray, Channel]:
        rate, latency_s, gpus = self.node.scale_up, self.cluster.scale_up_latency_s, self.node.gpus_per_node
        if self.is_mesh:
            peers = (self.rank_nodes - self.gpu)[:, np.newaxis] + np.arange(gpus)
            return peers, Channel(rate / (gpus - 1), latency_s)
        ends = self.nvswitches[self.domain, np.newaxis] if self.has_scale_up else self._no_ends()
        return ends, Channel(rate, latency_s / 2)

    def _nic_ends(self) -> tuple[IntArray, Channel]:
        channel = Channel(self.node.nic, self.cluster.nic_latency_s)
        if not self.fabric:
            return self._no_ends(), channel
        if self.node.shares_nics:
            return self.shared_nics[self.server * self.node.rails + self.rail, np.newaxis], channel
        leaves = np.repeat(self.leaf_of_rank[:, np.newaxis], self.node.nics_per_rail, axis=1)
        return leaves, Channel(self.node.nic, self.cluster.nic_latency_s + self.cluster.switch_latency_s / 2)

    def _no_ends(self) -> IntArray:
        return np.empty((self.ranks, 0), np.int64)

    def _link_switches(self) -> None:
        if not self.fabric:
            return
        if self.node.shares_nics:
            leaves = self.leaf_of_rail.ravel()
            channel = Channel(self.node.nic, self.cluster.switch_latency_s / 2)
            self.nic_to_leaf = self.links.add(self.shared_nics, leaves, channel)
            self.leaf_to_nic = self.links.add(leaves, self.shared_nics, channel)
        inner, table = self.fabric.between_switches, self.fabric.links
        self.fabric_offset = len(self.links) - inner.start  # from a link's number in the fabric to that here
        channel = Channel(table.bytes_per_s[inner], table.latency_s[inner])
        self.links.add(table.source[inner], table.target[inner], channel)
