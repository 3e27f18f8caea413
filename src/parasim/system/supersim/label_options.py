"""The settings that a label's options change in what the template gives."""

import copy
from typing import Any

from parasim.system.readers.labels import Label
from parasim.system.routing.selection import SELECTION_RULES
from parasim.system.supersim.schemes import read_scheme
from parasim.system.supersim.settings import LABEL_OPTIONS, ROUTING, Reader, resolve

Settings = dict[str, Any]

_ROUND_ROBIN = {"type": "lslp"}
_BIASES = {"congestion_bias": 0.02, "independent_bias": 0.0}
_HYPERX_LEGS = {"minimal": "dimension_order", "intermediate_node": "unaligned", "short_cut": True}
_HYPERX_SCORE = {
    "decision_scheme": "monolithic_weighted",
    "bias_mode": "regular",
    "hop_count_mode": "absolute",
}
_ON_HYPERX: dict[str, Settings] = {
    "min-adaptive": {"algorithm": "minimal", "minimal": "adaptive"},
    "valiant": {"algorithm": "valiants", **_HYPERX_LEGS, "intermediate_node": "regular"},
    "ugal": {"algorithm": "ugal", "non_minimal": "valiants", "min_all_vc_sets": False}
    | (_HYPERX_LEGS | _HYPERX_SCORE | _BIASES),
    "dal": {"algorithm": "dal", "adaptivity_type": "variable", "max_deroutes": 1, "multi_deroute": False}
    | (_HYPERX_SCORE | _BIASES),
}
_WEIGHTED = {"algorithm": "weighted", "non_minimal_weight_func": "regular", "max_outputs": 1, **_BIASES}
_UGAL = {"algorithm": "adaptive", "valiant_node": False, "reduction": _WEIGHTED}
_ELSEWHERE: dict[str, Settings] = {
    "min-adaptive": {"reduction": {"algorithm": "least_congested_minimal", "max_outputs": 1}},
    "valiant": {"algorithm": "valiants"},
    "flow": {"selection": "flow_hash"},
    "ugal": _UGAL | {"progressive_adaptive": False},
    "progressive-ugal": _UGAL | {"progressive_adaptive": True},
}
_ON_DRAGONFLY = {"min-adaptive": {"randomized_global": False}, "valiant": {"smart_intermediate_node": True}}
_WEIGHING = ("ugal", "progressive-ugal", "dal")
_CLASSES_OF_MINIMAL = {"torus": 2, "dragonfly": 2}
_OUTPUT_DEPTH = 128  # flits. It is twice the cycles in which they cross the router, if that is more


def with_options(document: Settings, label: Label) -> Settings:
    options, before = dict(label.options), Reader(resolve(document, {}), "/network")
    network = Reader(document := copy.deepcopy(document), "/network")
    routing, architecture = options.get("routing", "minimal"), options.get("router", "output-queued")
    if routing in SELECTION_RULES:
        document["parasim"] = document.get("parasim", {}) | {"routing": routing}
    topology, router, paths = before.get("/topology"), network.get("/router"), network.get(ROUTING)
    paths |= copy.deepcopy((_ON_HYPERX if topology == "hyperx" else _ELSEWHERE).get(routing, {}))
    paths |= _ON_DRAGONFLY.get(routing, {}) if topology == "dragonfly" else {}

    has_input_side = architecture != "output-queued"
    if has_input_side or routing in _WEIGHING:  # only a queue that fills up tells of congestion further on
        router["output_queue_depth"] = max(_OUTPUT_DEPTH, 2 * before.integer("/router/transfer_latency"))
        router["congestion_mode"] = (
            "downstream" if architecture == "input-queued" else "output_and_downstream"
        )
        network.get("/router/congestion_sensor")["mode"] = "normalized_port"
    if has_input_side:
        router |= _input_side(architecture, before.under("/router"))
        del router["transfer_latency"]
        if architecture == "input-queued":  # an override of it would have no effect
            del router["output_crossbar"]
        if topology != "single_router":  # VC allocation chooses among all that routing keeps
            paths.get("reduction", paths)["max_outputs"] = 0

    scheme = read_scheme(Reader(resolve(document, {}), f"/network{ROUTING}"), topology)
    kind = "HyperX" if topology == "hyperx" else topology
    classes = scheme.vc_classes(kind, len(label.widths), _CLASSES_OF_MINIMAL.get(topology, 1))
    # An allocated VC idles for a cycle after each packet, so it takes two to fill a link.
    enough = max(before.integer("/protocol_classes/0/num_vcs"), classes * (1 + has_input_side))
    network.get("/protocol_classes/0")["num_vcs"] = int(options.get("vcs", enough))
    changes = [f"{key}={value}" for key, value in label.options if value not in ("minimal", "output-queued")]
    return document | {
        LABEL_OPTIONS: [each for each in changes if each.partition("=")[2] not in SELECTION_RULES]
    }


def _input_side(architecture: str, router: Reader) -> Settings:
    """A head takes as long as through the output-queued router."""
    crossing = router.integer("/transfer_latency") - 2
    if architecture == "input-queued":
        crossing += router.integer("/output_crossbar/latency")
    arbiters = {"resource_arbiter": dict(_ROUND_ROBIN), "client_arbiter": dict(_ROUND_ROBIN)}
    return {
        "architecture": architecture.replace("-", "_"),
        "store_and_forward": False,
        "vca_swa_wait": True,
        "vc_scheduler": {
            "allocator": {"type": "rc_separable", "slip_latch": True, "iterations": 2, **arbiters}
        },
        "crossbar": {"latency": max(crossing, 1)},
        "crossbar_scheduler": "$&(/network/router/output_crossbar_scheduler)&$",
    }
