"""What a library's protocol adds to the messages of a schedule: bytes on the links, and time."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray


class Hop(NamedTuple):
    weight: float  # the bytes that a message takes of each link on its path, for each byte of its payload
    delay_s: float  # added to the path's latency. It holds no core and no link


class Protocol(NamedTuple):
    """Its kernels reduce as they copy, so the graph's own time for reductions does not count."""

    launch_s: float  # before a member's first message. It holds no core
    inside: Hop  # within a scale-up domain
    across: Hop
    domain: IntArray  # by position

    def hops(self, source: IntArray, target: IntArray) -> tuple[FloatArray, FloatArray]:
        """The weight and the delay of each message between these positions."""
        is_inside = self.domain[source] == self.domain[target]
        weight, delay_s = (np.where(is_inside, *pair) for pair in zip(self.inside, self.across, strict=True))
        return weight, delay_s
