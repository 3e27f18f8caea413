"""The graph's own sends, as NCCL would carry them.

Those that are part of a collective which is already translated stay bare, and so do those whose names say so.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.collectives.libraries.nccl.layout import Layout, layout_key
from parasim.collectives.libraries.nccl.send_costs import hop_of_lone_send
from parasim.collectives.system_view import Look
from parasim.graph import ir
from parasim.translation.program import Kind, Origin, Program


def paying_origins(origins: list[Origin]) -> np.ndarray:
    """Which origins are communications that pay for NCCL's protocol."""
    is_bare = [False] * (len(origins) + 1)  # the last is for the parent -1
    for index, origin in enumerate(origins):
        is_collective = origin.opcode in ir.COLLECTIVE_OPCODES
        is_bare[index] = is_collective or origin.name.endswith(ir.BARE) or is_bare[origin.parent]
    communicates = np.array([each.opcode in ir.COMMUNICATION_OPCODES for each in origins], bool)
    return communicates & ~np.array(is_bare[:-1], bool)


class LibrarySends(NamedTuple):
    look: Look
    channels: int | None

    def charge(self, program: Program) -> None:
        """Give each its protocol's bytes and delay. The ranks that sends connect count as one communicator."""
        is_paying = np.append(paying_origins(program.origins), False)[program.origin]
        has_peer = (program.partner >= 0) & (program.peer != program.rank)
        (sends,) = np.nonzero((program.kind == Kind.SEND) & is_paying & has_peer)
        if not len(sends):
            return
        source, target = program.rank[sends], program.peer[sends]
        layouts, layout_of_rank = self._communicators(source, target, program.ranks)
        domain = self.look(np.arange(program.ranks)).domain
        sizes, size_of_send = np.unique(program.bytes[sends], return_inverse=True)
        shape = len(layouts), len(sizes), 2
        columns = layout_of_rank[source], size_of_send, domain[source] == domain[target]
        kinds, kind_of_send = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
        hops = [
            hop_of_lone_send(layouts[layout], sizes[size], bool(is_inside), self.channels)
            for layout, size, is_inside in zip(*np.unravel_index(kinds, shape), strict=True)
        ]
        weight, delay_s = np.array(hops)[kind_of_send].T
        program.extra_bytes[sends] = program.bytes[sends] * (weight - 1)
        program.seconds[program.partner[sends]] = delay_s

    def _communicators(self, source: IntArray, target: IntArray, ranks: int) -> tuple[list[Layout], IntArray]:
        """The distinct layouts, and that of each rank."""
        from scipy.sparse import coo_array, csgraph  # slow to import

        pairs = coo_array((np.ones(len(source), bool), (source, target)), (ranks, ranks))
        _, label = csgraph.connected_components(pairs, directed=False)
        layouts: list[Layout] = []
        number_of: dict[Hashable, int] = {}
        layout_of_rank = np.zeros(ranks, np.int64)
        for members in np.split(np.argsort(label, kind="stable"), offsets(np.bincount(label))[1:-1]):
            if len(members) > 1:
                view = self.look(members)
                if (key := layout_key(view)) not in number_of:
                    number_of[key] = len(layouts)
                    layouts.append(Layout(view))
                layout_of_rank[members] = number_of[key]
        return layouts, layout_of_rank
