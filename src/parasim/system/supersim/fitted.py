"""The settings that calibration adjusts. Its result is a settings file like any other."""

import json
import math
from collections.abc import Sequence

from parasim.errors import InputError
from parasim.system.supersim.labels import render_settings, render_system
from parasim.system.supersim.reader import read_system
from parasim.system.supersim.settings import CAVEAT, CLOCKS, END_POINT, Reader, resolve
from parasim.system.supersim.writer import settings_of
from parasim.system.system import System

_SWITCH = "switch"


def on_one_switch(name: str, ranks: int, nodes: Sequence[str], flit_bytes: int) -> System:
    """With `nodes`, each of them is a router between the switch and its equal share of the ranks."""
    if nodes:
        links = [
            {"source": f"rank{rank}", "target": nodes[rank * len(nodes) // ranks]} for rank in range(ranks)
        ]
        links += [{"source": node, "target": _SWITCH} for node in nodes]
        topology = {"topology": "custom", "interface_ports": 1, "links": links}
        text = render_system(name, topology, {"algorithm": "shortest_path"})
    else:
        text = render_settings(f"singlerouter-{ranks}")
    overrides = {"send_order": "program", f"{END_POINT}/bytes_per_flit": flit_bytes}
    return read_system(name, resolve(json.loads(text), overrides))


def check_scalable(system: System) -> None:
    if any(isinstance(link.get("speed"), str) for link in Reader(system.settings).get("/network/links", [])):
        raise InputError(
            f"{system.name}: calibration scales the system's link speed, which does not move a link that has a "
            "speed with a unit. Give those as multiples of it, such as 1 and 0.25"
        )


def with_caveat(system: System, caveat: str) -> System:
    """Whoever loads its settings later gets this warning."""
    return read_system(system.name, settings_of(system) | {CAVEAT: caveat})


def with_times(
    system: System, byte_s: float, latency_s: float, overhead_s: float, inside_byte_s: float | None = None
) -> System:
    """The clock sets the speed of all links. `inside_byte_s` is for the nodes of `on_one_switch`."""
    settings, end_point = settings_of(system), system.end_point
    fastest = min(byte_s, inside_byte_s or math.inf)
    cycle = max(1, round(fastest * end_point.bytes_per_flit * end_point.units_per_second))
    settings["simulator"] |= {clock.removeprefix("/simulator/"): cycle for clock in CLOCKS}
    settings["network"]["router"]["transfer_latency"] = max(
        1, round(latency_s * end_point.units_per_second / cycle)
    )
    settings["parasim"]["message_overhead_s"] = float(f"{overhead_s:.5g}")
    if inside_byte_s:
        for link in settings["network"]["links"]:
            link["speed"] = float(f"{fastest / (byte_s if link['target'] == _SWITCH else inside_byte_s):.5g}")
    return read_system(system.name, settings)
