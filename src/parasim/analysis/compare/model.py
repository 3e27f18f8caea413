"""The system that calibration adjusts, and its parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from parasim.analysis.compare.hosts import NODE_PREFIX
from parasim.analysis.compare.runs import Run
from parasim.collectives.bandwidth import GIGABYTE
from parasim.io.units import format_time
from parasim.system.loading import load_system
from parasim.system.supersim.fitted import check_scalable, on_one_switch, with_times
from parasim.system.system import System

_CYCLE_S = 1e-9  # of a system that we make: short enough for any latency, and still a thousand time units
_FLIT_BYTES = (4, 4096)
IN_ORDER = {"/parasim/send_order": "program"}  # a cluster has no event queue that scrambles sends


class Parameters(NamedTuple):
    """All are times, so that a collective's time is nearly a weighted sum of them."""

    byte_s: float  # of a link: one over its speed. Where there are nodes, of a node's link to the network.
    latency_s: float  # of each router on the way
    overhead_s: float  # of each message, at its sender
    inside_byte_s: float | None = None  # of a rank's link inside its node

    def by_name(self) -> dict[str, float | None]:
        return {
            "link_gb_per_s": 1 / self.byte_s / GIGABYTE,
            "inside_gb_per_s": self.inside_byte_s and 1 / self.inside_byte_s / GIGABYTE,
            "latency_s": self.latency_s,
            "overhead_s": self.overhead_s,
        }

    def in_words(self) -> dict[str, str]:
        speeds = {"link speed": self.byte_s, "inside a node": self.inside_byte_s}
        return {
            **{
                name: f"{1 / byte_s / GIGABYTE:.4g} GB/s each way"
                for name, byte_s in speeds.items()
                if byte_s
            },
            "latency": f"{format_time(self.latency_s)} a router",
            "overhead": f"{format_time(self.overhead_s)} a message",
        }


@dataclass(frozen=True)
class Model:
    base: System
    nodes: int = 0  # 0 unless the system is ours, with a router inside each node

    def system(self, parameters: Parameters) -> System:
        inside_byte_s = (parameters.inside_byte_s or parameters.byte_s) if self.nodes else None
        return with_times(
            self.base, parameters.byte_s, parameters.latency_s, parameters.overhead_s, inside_byte_s
        )


def model_from(source: str, overrides: dict[str, Any], ranks: int) -> Model:
    """The user's system: its clock sets the speed of all links, and they keep their proportions."""
    system = load_system(source, overrides, ranks)
    system.router  # noqa: B018 (refuses what the embedded engines do not model)
    check_scalable(system)
    return Model(system)


def model_for(runs: Sequence[Run], byte_s: float) -> Model:
    """A system that holds each of the runs: one switch, with the ranks or else the nodes' own routers on it."""
    nodes, width = max(run.nodes for run in runs), max(run.ranks_per_node for run in runs)
    least, most = _FLIT_BYTES
    flit_bytes = min(max(2 ** round(math.log2(_CYCLE_S / byte_s)), least), most)
    if nodes == 1 or width == 1:
        return Model(on_one_switch("one switch", nodes * width, [], flit_bytes))
    names = [f"{NODE_PREFIX}{node}" for node in range(nodes)]
    return Model(
        on_one_switch(f"{nodes} nodes of {width} ranks on one switch", nodes * width, names, flit_bytes),
        nodes,
    )
