"""From the routing settings of a protocol class to a Scheme."""

from collections.abc import Callable
from typing import Any

from parasim import limits
from parasim.system.routing.schemes import Paths, Scheme
from parasim.system.routing.selection import Scope
from parasim.system.supersim.selection import ROUTING_MODES
from parasim.system.supersim.settings import Reader

Fields = dict[str, Any]


def read_scheme(routing: Reader, topology: str) -> Scheme:
    return Scheme(routing.integer("/latency"), **_READERS[topology](routing))


def _biases(settings: Reader) -> Fields:
    biases = {key: settings.number(f"/{key}") for key in ("congestion_bias", "independent_bias")}
    return biases | {"weighs_detours": True}


def _reduction(routing: Reader) -> Fields:
    reduction = routing.under("/reduction")
    algorithm = reduction.modelled("/algorithm", ["all_minimal", "least_congested_minimal", "weighted"])
    fields = {
        "scope": ROUTING_MODES[routing.modelled("/mode", ROUTING_MODES, default="vc")],
        "keeps_emptiest": algorithm != "all_minimal",
        "most_options": reduction.integer("/max_outputs", least=0),
    }
    if algorithm != "weighted":
        return fields
    reduction.modelled("/non_minimal_weight_func", ["regular"])
    return fields | _biases(reduction)


def _grid(routing: Reader) -> Fields:
    algorithms = {"dimension_order": Paths.MINIMAL, "valiants": Paths.VALIANT}
    return {"paths": algorithms[routing.modelled("/algorithm", algorithms)]} | _reduction(routing)


def _single_router(routing: Reader) -> Fields:
    routing.modelled("/algorithm", ["direct"])
    return dict.fromkeys(("keeps_emptiest", "keeps_earlier_best"), routing.flag("/adaptive", default=False))


def _fat_tree(routing: Reader) -> Fields:
    routing.modelled("/algorithm", ["common_ancestor"])
    return _reduction(routing) | {
        "fixes_flow": routing.modelled("/selection", ["all", "flow_cache", "flow_hash"]) != "all",
        "climbs_to_top": not routing.flag("/least_common_ancestor"),
    }


def _dragonfly(routing: Reader) -> Fields:
    algorithm, fields = (
        routing.modelled("/algorithm", ["minimal", "valiants", "adaptive"]),
        _reduction(routing),
    )
    if algorithm == "minimal":
        return fields | {"draws_gateway": routing.flag("/randomized_global")}
    if algorithm == "valiants":
        return fields | {"paths": Paths.VALIANT, "stays_near": routing.flag("/smart_intermediate_node")}
    return fields | {
        "paths": Paths.UGAL,
        "is_progressive": routing.flag("/progressive_adaptive"),
        "visits_router": routing.flag("/valiant_node"),
    }


def _hyperx(routing: Reader) -> Fields:
    algorithm = routing.modelled("/algorithm", ["dimension_order", "minimal", "valiants", "ugal", "dal"])
    most = routing.integer("/max_outputs", least=0)
    fields: Fields = {
        "scope": Scope.VC if routing.modelled("/output_type", ["vc", "port"]) == "vc" else Scope.SUM,
        "most_options": most,
        "ranks_options": most > 0
        and routing.modelled("/output_algorithm", ["random", "minimal"]) != "random",
    }
    if algorithm in ("minimal", "valiants", "ugal"):
        legs = routing.modelled(
            "/minimal", ["random", "adaptive", *["dimension_order"] * (algorithm != "minimal")]
        )
        fields |= {"in_any_order": legs != "dimension_order", "keeps_emptiest": legs == "adaptive"}
    if algorithm in ("valiants", "ugal"):
        fields |= {
            "paths": Paths.VALIANT,
            "stays_near": routing.modelled("/intermediate_node", ["regular", "unaligned"]) == "unaligned",
            "takes_short_cut": routing.flag("/short_cut"),
        }
    if algorithm in ("ugal", "dal"):
        routing.modelled("/decision_scheme", ["monolithic_weighted"])
        routing.modelled("/bias_mode", ["regular"], default="regular")
        hop_count = routing.modelled("/hop_count_mode", ["absolute", "normalized"])
        fields |= _biases(routing) | {"doubles_hops": hop_count == "normalized"}
    if algorithm == "ugal":
        routing.modelled("/non_minimal", ["valiants"])
        fields |= {"paths": Paths.UGAL, "minimal_in_both_legs": routing.flag("/min_all_vc_sets")}
    if algorithm == "dal":
        routing.modelled("/adaptivity_type", ["variable"])
        fields |= {
            "paths": Paths.DAL,
            "in_any_order": True,
            "spare_hops": routing.integer("/max_deroutes", least=0, most=limits.MAX_VCS),
            "repeats_steps_aside": routing.flag("/multi_deroute"),
        }
    return fields


def _custom(routing: Reader) -> Fields:
    if routing.get("/algorithm") != "shortest_path":
        raise routing.error("/algorithm", 'must be "shortest_path" on a custom topology')
    return _reduction(routing)


_READERS: dict[str, Callable[[Reader], Fields]] = {
    "torus": _grid,
    "mesh": _grid,
    "single_router": _single_router,
    "fat_tree": _fat_tree,
    "dragonfly": _dragonfly,
    "hyperx": _hyperx,
    "custom": _custom,
}
