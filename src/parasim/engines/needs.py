"""Which features a run asks for, and the one check that an engine has them."""

from collections.abc import Iterable, Set

import numpy as np

from parasim.arrays import are_equal
from parasim.engines.engine import Engine
from parasim.engines.fabric.clocked import clocked
from parasim.engines.features import WHOLE_ROUTER, Feature
from parasim.errors import InputError
from parasim.graph.ir import TRAFFIC
from parasim.system.hardware import Router
from parasim.system.placement import LINEAR
from parasim.system.routing.selection import ADAPTIVE, ECMP
from parasim.system.system import NotModelled, System
from parasim.system.topology import Topology
from parasim.translation.in_network import handovers
from parasim.translation.program import Program

Needs = dict[Feature, str]  # each with what asks for it
_SUPERSIM_TOPOLOGIES = ("torus", "mesh", "single router", "fat tree", "HyperX", "dragonfly")


def needs_of(
    program: Program, system: System, trace: bool = False, given: Set[Feature] = frozenset()
) -> Needs:
    """It may leave out the `given` features, which spares passes over the program and the links."""
    end_point, topology, router = system.end_point, system.topology_or_error, system.router_or_error
    causes: dict[Feature, object] = {
        Feature.TIMELINE: trace and "`log` or `explain`",
        Feature.IN_NETWORK: Feature.IN_NETWORK not in given
        and len(handovers(program))
        and "the algorithm in-network",
        Feature.SYNTHETIC_TRAFFIC: traffic_cause(program, system),
        Feature.PROTOCOL: Feature.PROTOCOL not in given and program.has_protocol() and "the algorithm nccl",
        Feature.PLACEMENT: system.placement != LINEAR and system.setting("placement"),
        Feature.CORES: end_point.cores > 1 and system.setting("cores"),
        Feature.MESSAGE_OVERHEAD: end_point.message_overhead_s and system.setting("message_overhead_s"),
        Feature.PROGRAM_ORDER: not end_point.shuffles_sends and system.setting("send_order"),
        Feature.HASHED_FLOWS: system.selection.rule == ECMP and f"routing={ECMP}",
        Feature.SPLIT_FLOWS: system.selection.rule == ADAPTIVE and f"routing={ADAPTIVE}",
        Feature.TUNED_NETWORK: system.tuned and system.tuned[0],
        Feature.OTHER_SYSTEMS: isinstance(topology, NotModelled) and topology.cause,
        Feature.OTHER_ROUTERS: isinstance(router, NotModelled) and router.cause,
    }
    for fault, *_ in system.faults:
        asks = {
            Feature.TIMED_FAULTS: fault.is_timed,
            Feature.LINK_FAULTS: fault.hits_links,
            Feature.SLOW_RANKS: fault.slowdown is not None,
            Feature.JITTER: fault.jitter is not None,
        }
        causes |= {feature: f"the fault {fault.label()}" for feature, is_asked in asks.items() if is_asked}
    if isinstance(topology, Topology):
        speeds = topology.intact.links.bytes_per_s[topology.from_ranks]
        are_alike = topology.is_single_homed and are_equal(speeds)
        causes[Feature.CUSTOM_TOPOLOGY] = topology.kind not in _SUPERSIM_TOPOLOGIES and (
            "a GPU cluster" if system.cluster else "a topology of your own"
        )
        causes[Feature.UNEQUAL_RANK_LINKS] = (
            not are_alike and "ranks whose links differ in speed or in their ends"
        )
    if isinstance(topology, Topology) and isinstance(router, Router) and not given >= WHOLE_ROUTER:
        fixes_port = router.fixes_message_queue and bool(topology.ports_of_rank.max() > 1)
        uses = (
            (Feature.PIPELINED_ROUTER, "pipeline", router.pipeline is not None),
            (Feature.FIXED_PORT, "fixes_message_queue", fixes_port),
            (Feature.FINITE_QUEUES, "output_depth", router.output_depth is not None),
            (Feature.ADAPTIVE_INJECTION, "injects_adaptively", router.injects_adaptively),
            (Feature.ADAPTIVE_ROUTING, "balancing", router.balancing is not None),
            (Feature.ROUTING_BY_PORT, "ejects_on_same_parity", router.ejects_on_same_parity),
            (Feature.SLOW_ROUTING, "routing_s", clocked(system).routing_latency > 1),
        )
        causes |= {feature: is_used and system.setting(name) for feature, name, is_used in uses}
        causes[Feature.BACK_PRESSURE] = _shortage_of_credits(system)
    return {feature: cause for feature, cause in causes.items() if isinstance(cause, str)}


def traffic_cause(program: Program, system: System) -> str | None:
    if any(TRAFFIC in origin.name for origin in program.origins):
        return "the workload `traffic`"
    return system.setting("background") if system.background else None


def lacking(engine: Engine, needs: Needs) -> list[Feature]:
    return [feature for feature in needs if feature not in engine.features | engine.ignores]


def check_engine(engine: Engine, needs: Needs, system_name: str, others: Iterable[Engine]) -> None:
    if not (lacks := lacking(engine, needs)):
        return
    feature = lacks[0]
    able = [f"`engine: {other.name}`" for other in others if needs.keys() <= other.features]
    causes = "; ".join(cause for each, cause in needs.items() if each is not Feature.TUNED_NETWORK)
    advice = f"Use {' or '.join(able)}" if able else f"No engine takes these together: {causes}"
    raise InputError(
        f"{system_name}: the {engine.name} engine cannot honour {needs[feature]}. "
        f"That needs {feature.value}, which the {engine.name} engine lacks. {advice}"
    )


def _shortage_of_credits(system: System) -> str | None:
    network = clocked(system)
    ports = network.ports
    in_flight = np.ceil((ports.flight + ports.latency) * ports.speed).astype(np.int64)
    needed = in_flight + 2 * (system.end_point.packet_flits - 1)  # one packet comes in as another goes out
    port = (needed - network.credits).argmax()
    if network.credits[port] >= needed[port]:
        return None
    setting = system.setting("interface_credits" if network.is_injection[port] else "input_depth")
    return f"{setting}, whose {network.credits[port]} credits may stall a link that needs {needed[port]}"
