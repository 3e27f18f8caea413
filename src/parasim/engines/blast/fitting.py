"""From the options of `traffic`, in a graph or as a system's background, to what this system's terminals send."""

import numpy as np

from parasim.arrays import FloatArray
from parasim.engines.fabric.clocked import clocked
from parasim.errors import InputError, located
from parasim.graph.ir import TRAFFIC
from parasim.system.system import System
from parasim.translation.program import Kind, Program
from parasim.workloads.blast import patterns
from parasim.workloads.blast.generator import Traffic
from parasim.workloads.blast.model import Blast, Sizes, Workload

_LEAST_WARM_UP = 2000  # cycles
_WARM_UP_CROSSINGS = 4  # of the idle network. A detour takes up to two
_WARM_UP_GAPS = 4  # between a terminal's messages. Its first comes within three
_MEASURED_WARM_UPS = 2.5


def workload_for(program: Program, system: System) -> Workload:
    own = _traffic_in(program)
    options, cycle = [*own, *system.background], clocked(system).cycle
    full_rates = _full_rates(system, cycle)
    applications = tuple(_blast(each, number, full_rates, system) for number, each in enumerate(options))

    gap = max(each.sizes.most / each.rates.min() for each in applications)
    usual = int(max(_LEAST_WARM_UP, _WARM_UP_CROSSINGS * _crossing_cycles(system) + _WARM_UP_GAPS * gap))
    deciding = own or options
    start = max(each.warm_up_cycles or usual for each in deciding)
    length = max(each.measured_cycles or int(_MEASURED_WARM_UPS * usual) for each in deciding)
    return Workload(
        f"the traffic {options[0].label()}",
        applications,
        cycle,
        range(start, start + length),
        is_background=not own,
        gives_up_early=True,
        full_rate=float(full_rates.mean()),
    )


def _full_rates(system: System, cycle: int) -> FloatArray:
    """By rank: the flits a cycle that its links carry without faults."""
    topology, end_point = system.topology.intact, system.end_point
    links, outward = topology.links, topology.from_ranks
    speeds = links.bytes_per_s[outward] / (end_point.bytes_per_flit * end_point.units_per_second / cycle)
    return np.bincount(links.source[outward] - topology.switches, speeds, system.ranks).astype(float)


def _traffic_in(program: Program) -> list[Traffic]:
    names = {origin.name for origin in program.origins if TRAFFIC in origin.name}
    is_of_a_job = not all(name.startswith(TRAFFIC) for name in names)
    if names and (
        len(names) > 1 or is_of_a_job or program.seconds.any() or (program.kind == Kind.SEND).any()
    ):
        raise InputError(
            "the workload `traffic` takes all ranks, so it cannot be a part of another. "
            'Give it as the override background="uniform load=0.2"'
        )
    return [Traffic.of_instruction(name) for name in names]


def _blast(options: Traffic, number: int, full_rates: FloatArray, system: System) -> Blast:
    with located(f"{system.name}: the traffic {options.label()}"):
        options.check()
        flits = options.message_flits or system.end_point.packet_flits
        return Blast(
            options.load * full_rates,
            _pattern(options, system),
            Sizes(np.array([flits])),
            protocol_class=system.end_point.protocol_class,
            number=number,
        )


def _pattern(options: Traffic, system: System) -> patterns.Pattern:
    topology, ranks = system.topology, system.ranks
    homes = topology.home_of_rank
    on_switch = int((homes == homes[0]).sum())
    if options.pattern == "tornado":
        if grid := topology.grid:
            widths, on_switch = grid.widths, grid.concentration
        else:  # the switches count as a ring, or else the ranks do
            on_switch = on_switch if on_switch < ranks and not ranks % on_switch else 1
            widths = (ranks // on_switch,)
        if widths[0] < 3:
            raise InputError(f"tornado needs a first dimension of 3 or more, not {widths[0]}")
        return patterns.tornado(ranks, widths, on_switch, [axis == 0 for axis in range(len(widths))])
    if options.pattern == "group_attack":
        in_group = on_switch
        if topology.kind == "dragonfly" and topology.switch_places is not None:
            in_group = int((topology.switch_places[homes, 1] == 0).sum())
        if (in_group := options.group_size or in_group) >= ranks:
            raise InputError(f"all {ranks} ranks are one group: give a smaller group_size")
        return patterns.group_attack(ranks, in_group, 1, "random")
    of_name = {
        "uniform": patterns.uniform_random,
        "bit_complement": patterns.bit_complement,
        "random_exchange": patterns.random_exchange,
    }
    return of_name[options.pattern](ranks)


def _crossing_cycles(system: System) -> float:
    """From rank 0 to the farthest node of the idle network, with packets that are stored at each hop."""
    links, ports = system.topology.links, clocked(system).ports
    (alive,) = np.nonzero(links.bytes_per_s)
    delay = ports.delay[alive] + system.end_point.packet_flits / ports.speed[alive]
    reached = np.full(system.topology.nodes, np.inf)
    reached[system.topology.switches] = 0
    while True:
        before = reached.copy()
        np.minimum.at(reached, links.target[alive], before[links.source[alive]] + delay)
        if np.array_equal(before, reached):
            break
    if len(cut_off := np.flatnonzero(np.isinf(reached[system.topology.switches :]))):
        raise InputError(
            f"{system.name}: synthetic traffic takes all ranks, but no path is left from rank 0 to rank {cut_off[0]}"
        )
    return float(reached[system.topology.switches :].max())
