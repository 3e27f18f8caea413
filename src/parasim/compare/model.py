"""The system that calibration adjusts, and the settings that hold its parameters."""

import copy
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from parasim.collectives.bandwidth import GIGABYTE
from parasim.compare.hosts import NODE_PREFIX
from parasim.compare.runs import Run
from parasim.errors import InputError
from parasim.network.labels import render_settings, render_system
from parasim.network.settings import END_POINT, Reader, resolve
from parasim.network.system import System, load_system
from parasim.units import format_time

_CYCLE_S = 1e-9  # of a system that we make: short enough for any latency, and still a thousand time units
_FLIT_BYTES = (4, 4096)
IN_ORDER = {"/parasim/send_order": "program"}  # a cluster has no event queue that scrambles sends
_CLOCKS = ("channel", "router", "interface", "terminal")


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
    name: str
    settings: dict[str, Any]
    nodes: int = 0  # 0 unless the settings are ours, with a router inside each node

    def system(self, parameters: Parameters) -> System:
        settings = copy.deepcopy(self.settings)
        end_point = Reader(settings, END_POINT)
        units = end_point.integer("/units_per_second", most=10**18)
        fastest = min(parameters.byte_s, parameters.inside_byte_s or math.inf)
        cycle = max(1, round(fastest * end_point.integer("/bytes_per_flit") * units))
        settings["simulator"] |= {f"{clock}_cycle_time": cycle for clock in _CLOCKS}
        settings["network"]["router"]["transfer_latency"] = max(
            1, round(parameters.latency_s * units / cycle)
        )
        settings["parasim"]["message_overhead_s"] = float(f"{parameters.overhead_s:.5g}")
        for link in settings["network"]["links"] if self.nodes else ():
            byte_s = parameters.byte_s if link["target"] == "switch" else parameters.inside_byte_s
            link["speed"] = float(f"{fastest / (byte_s or fastest):.5g}")
        return System(self.name, settings)


def model_from(source: str, overrides: dict[str, Any], ranks: int) -> Model:
    """The user's system: its clock sets the speed of all links, and they keep their proportions."""
    system = load_system(source, overrides, ranks)
    system.fabric  # noqa: B018 (refuses what the embedded engines do not model)
    links = Reader(system.settings).get("/network/links", [])
    if any(isinstance(link.get("speed"), str) for link in links):
        raise InputError(
            f"{source}: calibration scales the system's link speed, which does not move a link that has a speed "
            "with a unit. Give those as multiples of it, such as 1 and 0.25"
        )
    return Model(system.name, system.settings)


def model_for(runs: Sequence[Run], byte_s: float) -> Model:
    """A system that holds each of the runs: one switch, with the ranks or else the nodes' own routers on it."""
    nodes, width = max(run.nodes for run in runs), max(run.ranks_per_node for run in runs)
    if nodes == 1 or width == 1:
        name, nodes, document = "one switch", 0, json.loads(render_settings(f"singlerouter-{nodes * width}"))
    else:
        links = [
            {"source": f"rank{rank}", "target": f"{NODE_PREFIX}{rank // width}"}
            for rank in range(nodes * width)
        ]
        links += [{"source": f"{NODE_PREFIX}{node}", "target": "switch"} for node in range(nodes)]
        topology = {"topology": "custom", "interface_ports": 1, "links": links}
        name = f"{nodes} nodes of {width} ranks on one switch"
        document = json.loads(render_system(name, topology, {"algorithm": "shortest_path"}))
    least, most = _FLIT_BYTES
    flit_bytes = min(max(2 ** round(math.log2(_CYCLE_S / byte_s)), least), most)
    return Model(name, resolve(document, IN_ORDER | {f"{END_POINT}/bytes_per_flit": flit_bytes}), nodes)
