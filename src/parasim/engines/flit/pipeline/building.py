"""From a system to the kernel's state."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from parasim import limits
from parasim.arrays import IntArray, offsets
from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.fabric.tables import NO_ROUTER, Fabric, compile_fabric
from parasim.engines.flit.pipeline import checks, paths, state
from parasim.engines.flit.pipeline.arbiters import RULES, Arbiters, new_arbiters
from parasim.engines.flit.pipeline.queues import LOOK_AHEAD, NONE
from parasim.engines.flit.pipeline.sensor import counted_span, new_sensor
from parasim.engines.jit import slots
from parasim.engines.jit.calendar import new_calendar
from parasim.engines.jit.compiling import Records, records, unset_records
from parasim.engines.jit.draws import first_state
from parasim.engines.jit.machine import cache_lines
from parasim.engines.runtime.traffic import Traffic
from parasim.errors import InputError, located
from parasim.system.pipeline import Allocator, Arbiter, Pipeline, ProtocolClass
from parasim.system.routing.schemes import Paths, Scheme
from parasim.system.routing.selection import Scope
from parasim.system.routing.shortest_paths import candidates_of

_PATHS = {
    Paths.MINIMAL: paths.MINIMAL,
    Paths.VALIANT: paths.VALIANT,
    Paths.UGAL: paths.UGAL,
    Paths.DAL: paths.DAL,
}
_UNLIMITED = 2**62


@lru_cache(maxsize=1)
def candidate_tables(system: ClockedSystem) -> Fabric:
    """With a queue for each class of VCs, which the protocol classes turn into their own VCs."""
    candidates = candidates_of(system.topology, has_bounded_queues=system.router.output_depth is not None)
    return compile_fabric(system.topology, system.ports, candidates, candidates.classes)


def new_state(system: ClockedSystem, traffic: Traffic, seed: int, room: int) -> state.State:
    assert system.router.pipeline
    with located(system.name):
        checks.check_system(system)
        largest_packet = min(system.end_point.packet_flits, int(traffic.flits.max(initial=1)))
        checks.check_queues(system, system.router.pipeline, largest_packet)
        return _Builder(system, system.router.pipeline, seed).state(len(traffic.flits), room)


def _rows(*values: dict[str, Any]) -> Records:
    kinds = {bool: np.bool_, float: np.float64}
    rows = records(len(values), **{key: kinds.get(type(value), np.int64) for key, value in values[0].items()})
    rows[:] = [tuple(each.values()) for each in values]
    return rows


def _turns(router_of_link: IntArray) -> IntArray:
    """Each link's number among those of its router."""
    order = np.argsort(router_of_link, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(router_of_link[order], router_of_link[order])
    return turns


class _Builder:
    def __init__(self, system: ClockedSystem, pipeline: Pipeline, seed: int) -> None:
        self.system, self.pipeline, self.seed = system, pipeline, seed
        self.topology, self.links, self.fabric = (
            system.topology,
            system.topology.links,
            candidate_tables(system),
        )
        self.vcs = system.router.vcs
        self.link, self.vc = np.divmod(np.arange(len(self.links) * self.vcs), self.vcs)  # by lane
        self.allocator = pipeline.input_side.allocator if pipeline.input_side else Allocator()
        ends = (self.links.source, self.links.target)
        self.radix = np.maximum(*(np.bincount(end, minlength=self.topology.nodes) for end in ends))  # by node

        places = self.topology.switch_places
        self.places = np.zeros((self.topology.switches, 2), np.int64) if places is None else places
        inner = self.topology.between_switches
        differs = self.places[self.links.source[inner]] != self.places[self.links.target[inner]]
        self.axis = np.full(len(self.links), NONE)
        self.axis[inner] = differs.shape[1] - 1 - differs[:, ::-1].argmax(axis=1)

        first_vcs = offsets(np.array([each.vcs for each in pipeline.classes]))
        self.schemes = _rows(*map(self._scheme, range(len(first_vcs)), pipeline.classes, first_vcs))
        self.protocol = np.repeat(np.arange(len(self.schemes)), self.schemes.vcs)  # by VC
        self.vc_class = (np.arange(self.vcs) - first_vcs[self.protocol]) % self.schemes.classes[self.protocol]

    def state(self, nodes: int, room: int) -> state.State:
        system, lanes, random = self.system, len(self.link), np.random.default_rng([self.seed, 3])
        sensor = new_sensor(system, self.pipeline)
        delays = checks.longest_delays(
            system, self.pipeline, sensor.settings.latency[0], sensor.ports.span.max()
        )
        packets = min(room * (4 * lanes + 2 * nodes + (1 << 23)), limits.MAX_QUEUED_PACKETS)
        messages = min(room * (nodes + 4096), limits.MAX_QUEUED_PACKETS)
        # Enough for every link to be busy, up to a point. A large pool would take longer to clear than a short run.
        chunks = room * (64 + min(max(delays) * (8 + lanes // 16), lanes + (1 << 15)))
        wavefronts = records(self.topology.switches, allocation=np.int64, first=np.int64, width=np.int64)
        wavefronts.width = np.maximum(self.radix[: len(wavefronts)], 1) * self.vcs
        wavefronts.first = random.integers(wavefronts.width)
        most_options = 2 * int(self.radix.max()) * self.vcs + 1
        lists, wanted = np.zeros((7, lanes + 2 + LOOK_AHEAD), np.int32), self._wanted()
        return state.State(
            inputs=self._inputs(),
            entries=self._entries(),
            outputs=self._outputs(),
            output_queues=self._output_queues(),
            ports=self._ports(),
            arbiters=self._arbiters(random),
            wavefronts=wavefronts,
            packets=records(1 + packets, **state.PACKET),
            free_packets=slots.new_slots(packets),
            messages=unset_records(messages, **state.MESSAGE),
            free_messages=slots.new_slots(messages),
            schemes=self.schemes,
            paths=self._paths(most_options),
            sensor=sensor,
            kept=records(most_options, **state.OPTION),
            wanted=wanted,
            heads=lists[0],
            requests=unset_records(wanted.size // 2, **state.REQUEST),
            picked=lists[4:],
            due_inputs=lists[2],
            due_crossings=lists[3],
            due_queues=lists[1],
            due_ports=np.zeros((2, len(self.links) + 2 + 2 * LOOK_AHEAD), np.int32),
            router_events=new_calendar(state.ROUTER_KINDS, int(delays[0]), int(chunks)),
            channel_events=new_calendar(state.CHANNEL_KINDS, int(delays[1]), int(chunks)),
            shares=np.zeros(self.fabric.interface_ports * self.vcs, np.int64),
            shared=self._shared(int(delays[0]) * self.pipeline.cycle + int(delays[1]) * system.cycle),
        )

    def _scheme(self, number: int, own: ProtocolClass, first_vc: int) -> dict[str, Any]:
        scheme, kind = own.scheme or Scheme(latency=1), self.topology.kind
        classes = scheme.vc_classes(kind, self.places.shape[1], self.fabric.vcs) if own.scheme else 1
        if own.vcs < classes:
            raise InputError(
                f"num_vcs = {own.vcs} of protocol class {number} must be {classes} or more, "
                f"or its routing could deadlock on this {kind}"
            )
        by_port = scheme.scope != Scope.VC
        return asdict(scheme) | {
            "paths": _PATHS[scheme.paths],
            "congestion_bias": float(scheme.congestion_bias),
            "independent_bias": float(scheme.independent_bias),
            "reads_load": scheme.reads_load and self.pipeline.sensor is not None,
            "by_port": by_port,
            "selects": scheme.reads_load or scheme.most_options > 0 or scheme.paths is Paths.UGAL,
            "weighs_only_at_source": kind == "HyperX" and scheme.paths is Paths.UGAL,
            "on_hyperx": kind == "HyperX",
            "detours_on_dragonfly": kind == "dragonfly" and scheme.paths is not Paths.MINIMAL,
            "tosses_coin": kind == "torus",
            "ejects_in_class": by_port and kind in ("torus", "mesh"),
            "classes": classes,
            "vcs": own.vcs,
            "first_vc": first_vc,
            "fixes_message_queue": own.fixes_message_queue,
            "injects_adaptively": own.injects_adaptively,
        }

    def _paths(self, most_options: int) -> paths.Paths:
        masks = np.zeros((len(self.schemes), self.schemes.classes.max() + 1), np.int64)
        for vc, protocol in enumerate(self.protocol):
            masks[protocol, [self.vc_class[vc], paths.ANY_CLASS]] |= 1 << vc
        inner = np.arange(len(self.links))[self.topology.between_switches]
        inner = inner[np.argsort(self.links.source[inner], kind="stable")]
        source, target = self.links.source[inner], self.links.target[inner]
        exits = records(len(inner), link=np.int32, target=np.int32, axis=np.int32)
        exits.link, exits.target, exits.axis = inner, target, self.axis[inner]
        gateways = np.zeros((1, 1), np.int64)
        if self.topology.kind == "dragonfly":  # all groups are linked alike
            (member, group), gateways = self.places.T, np.zeros(self.places[-1] + 1, np.int64)
            is_global = (group[source] == 0) & (group[target] != 0)
            np.add.at(gateways, (member[source[is_global]], group[target[is_global]]), 1)
            gateways[:, 0] = gateways.sum(axis=1)
        first_exit = offsets(np.bincount(source, minlength=self.topology.switches))
        places = np.ascontiguousarray(self.places, np.int64)
        return paths.Paths(places, first_exit, exits, gateways, masks, records(most_options, **state.OPTION))

    def _wanted(self) -> IntArray:
        """As wide as the most output VCs that a packet can be left with."""
        widths = []
        for scheme in self.schemes:
            is_listed = not (scheme.on_hyperx or scheme.detours_on_dragonfly or scheme.climbs_to_top)
            sets = np.diff(self.fabric.set_start[: self.fabric.first_ejection_set + 1])
            onward = (sets.max(initial=0) if is_listed else self.radix.max()) * scheme.vcs
            if scheme.most_options:
                onward = min(onward, scheme.most_options * (scheme.vcs if scheme.by_port else 1))
            widths += [onward, self.fabric.interface_ports * scheme.vcs]
        shape = (2 * len(self.link) if self.pipeline.input_side else 1, 1 + int(max(widths)))
        limits.check_limit(
            "output VCs that all inputs may ask for", shape[0] * shape[1], limits.MAX_ROUTING_ENTRIES
        )
        return np.zeros(shape, np.int32)

    def _inputs(self) -> Records:
        inputs = cache_lines(len(self.link), **state.INPUT)
        inputs.target, inputs.latency = NONE, self.system.ports.latency[self.link]
        return inputs

    def _entries(self) -> Records:
        entries, link, fabric = records(len(self.link), **state.ENTRY), self.link, self.fabric
        entries.lane, entries.router = np.arange(len(link)), fabric.port_target[link]
        entries.protocol, entries.vc_class = self.protocol[self.vc], self.vc_class[self.vc]
        entries.routing_latency = self.schemes.latency[entries.protocol]
        entries.station = fabric.queue_station[link * fabric.vcs + entries.vc_class % fabric.vcs]
        entries.axis, entries.is_first = self.axis[link], self.system.is_injection[link]
        entries.client = _turns(self.links.target)[link] * self.vcs + self.vc
        entries.is_from_below = entries.is_first | (self.links.source < self.links.target)[link]
        return entries

    def _outputs(self) -> Records:
        outputs = cache_lines(len(self.link), **state.OUTPUT)
        outputs.port, outputs.bit, outputs.holder = self.link, 1 << self.vc, NONE
        outputs.credits = np.minimum(self.system.credits, 2**31 - 1)[self.link]
        outputs.client = _turns(self.links.source)[self.link] * self.vcs + self.vc
        return outputs

    def _output_queues(self) -> Records:
        queues = cache_lines(len(self.link), **state.OUTPUT_QUEUE)
        queues.room, queues.granted = self.system.router.output_depth or _UNLIMITED, NONE
        return queues

    def _by_port(self, field: str) -> list[Any]:
        """The field of the scheduler of the routers' ports, and of the interfaces'."""
        pipeline = self.pipeline
        own = pipeline.output_side or (pipeline.input_side and pipeline.input_side.crossbar)
        return [getattr(scheduler, field) for scheduler in (own, pipeline.interface)]

    def _ports(self) -> Records:
        ports, system = cache_lines(len(self.links), **state.PORT), self.system
        ports.latency, ports.way = system.ports.latency, self.links.direction
        ports.crossbar_latency = system.ports.flight - system.ports.latency - 1
        is_crossbar = ~system.is_injection & (self.pipeline.output_side is None)
        ports.clock = np.where(is_crossbar, state.ROUTER_CLOCK, state.CHANNEL_CLOCK)
        ports.ejects = self.fabric.port_target == NO_ROUTER
        for field in ("needs_whole_packet", "locks", "unlocks_when_idle"):
            ports[field] = np.take(self._by_port(field), system.is_injection)
        return ports

    def _arbiters(self, random: np.random.Generator) -> Arbiters:
        is_injection, link = self.system.is_injection, self.link
        senders, receivers = (
            self.radix[self.links.source] * self.vcs,
            self.radix[self.links.target] * self.vcs,
        )
        of_ports = np.take([RULES[each] for each in self._by_port("arbiter")], is_injection)
        of_lanes = np.repeat([RULES[self.allocator.of_outputs], RULES[self.allocator.of_heads]], len(link))
        port_clients = np.where(is_injection | bool(self.pipeline.output_side), self.vcs, senders)
        return new_arbiters(
            np.r_[of_ports, of_lanes], np.r_[port_clients, senders[link], receivers[link]], random
        )

    def _shared(self, settling: int) -> Records:
        system, pipeline, allocator, side = (
            self.system,
            self.pipeline,
            self.allocator,
            self.pipeline.input_side,
        )
        counts_from, counts_until = counted_span(pipeline)
        counters = ("work", "instants", "contests", "allocations", "crossed_cycle")
        cycles = ("now", "router_cycle", "channel_cycle", "next_router_cycle", "next_channel_cycle")
        return _rows(
            {
                "router_period": pipeline.cycle,
                "channel_period": system.cycle,
                "settling": min(
                    settling, _UNLIMITED
                ),  # a time after which nothing that was on its way still is
                "vcs": self.vcs,
                "candidate_classes": self.fabric.vcs,
                "rank_ports": self.fabric.first_ejection_port,
                "interface_ports": self.fabric.interface_ports,
                "packet_flits": system.end_point.packet_flits,
                "crossing": pipeline.crossing,
                "output_depth": system.router.output_depth or _UNLIMITED,
                "has_input_side": side is not None,
                "has_output_side": pipeline.output_side is not None,
                "stores_packets": not side or side.stores_packets,
                "waits_for_switch": bool(side and side.waits_for_switch),
                "crosses_whole_packets": bool(side and side.crossbar.needs_whole_packet),
                "ages_at_each_router": pipeline.ages_at_each_router,
                "rounds": _UNLIMITED if allocator.is_wavefront else allocator.rounds,
                "slips": allocator.slips,
                "heads_pick_first": allocator.heads_pick_first,
                "is_wavefront": allocator.is_wavefront,
                "draws_diagonal": allocator.of_outputs is Arbiter.RANDOM_START,
                "first_output_arbiter": len(self.links),
                "first_head_arbiter": len(self.links) + len(self.link),
                "counts_from": counts_from,
                "counts_until": counts_until,
                "random": first_state(self.seed, 2),
                "salt": first_state(self.seed, 4),
                "may_allocate": False,  # a head has asked or a VC has been freed since the last try in vain
                "has_overflowed": False,
                **dict.fromkeys((*counters, *cycles), 0),
            }
        )
