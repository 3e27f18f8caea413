"""A program's rings, pipelines and exchanges as the kernel reads them. Times are in time units.

`translation.activities` calls them activities. Here they are *forms*, since a message is an activity of the solver too.
"""

from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray, IntArray, offsets
from parasim.collectives.forms import Shape
from parasim.engines.jit.compiling import Records, records
from parasim.engines.rate.exchanges import in_routing_order
from parasim.engines.rate.resources import Resources
from parasim.engines.rate.weights import Weights, new_weights
from parasim.engines.runtime.switches import Work
from parasim.errors import located
from parasim.system.routing.selection import ADAPTIVE, ECMP
from parasim.system.system import System
from parasim.translation.activities import Activities
from parasim.translation.program import Program

RING, EXCHANGE = int(Shape.RING), int(Shape.EXCHANGE)
# Weights, at first. Memory that is never touched costs nothing, but a machine grants only so much of it.
_KEPT_PER_PAIR, _KEPT_FOR_CHANNELS = 16, 1 << 24


class Pairs(NamedTuple):
    """The columns of the program's table. Their ends are the graph's ranks."""

    source: IntArray
    target: IntArray
    tree: IntArray
    reduces: np.ndarray
    weight: FloatArray
    delay_s: FloatArray


class Forms(NamedTuple):
    rows: Records
    members: Records
    pairs: Pairs
    position: IntArray  # of each of the graph's ranks
    leaves_rank: np.ndarray  # by resource
    kept: Records  # the weights of the forms that have been routed, end to end
    common: Records
    # Room to work on one form.
    hops: Records  # by pair
    ranks: Records
    part: Weights  # of some of its pairs
    window: Records


def new_forms(system: System, work: Work, activities: Activities, resources: Resources, room: int) -> Forms:
    program, units, rule = work.program, system.end_point.units_per_second, system.selection.rule
    position = np.zeros(program.ranks, np.int64)
    position[program.rank[activities.send]] = work.traffic.source[activities.send]
    members = records(len(activities.send), lag=np.float64, send=np.int32, rank=np.int32, in_order=np.int32)
    members.send, members.rank = activities.send, program.rank[activities.send]
    if (activities.shape == EXCHANGE).any():
        members.in_order = in_routing_order(resources.fabric, position[members.rank], activities.members)

    common = records(
        1,
        units_per_second=np.float64,
        overhead=np.float64,  # of each message
        kept=np.int64,
        adapts=np.bool_,  # so a form that has a choice of paths is routed anew each time
    )
    common.units_per_second, common.overhead = units, system.end_point.message_overhead_s * units
    common.adapts = rule == ADAPTIVE and resources.offers_choice()
    if rule == ECMP or common.adapts[0]:
        _check_pairs(program, activities, system)

    rows, count = _rows(activities, units), len(resources.capacity)
    rows.like = _first_like(activities, members.rank)
    most_pairs = int(activities.pairs.max(initial=0))
    kept = _room_for_weights(rows[rows.like == np.arange(len(rows))], system, count, room)
    return Forms(
        rows=rows,
        members=members,
        pairs=Pairs(*(getattr(activities, name) for name in Pairs._fields)),
        position=position,
        leaves_rank=np.bincount(resources.symmetry.of_port[system.topology.from_ranks], minlength=count) > 0,
        kept=records(kept, weight=np.float64, resource=np.int64),
        common=common,
        hops=records(most_pairs, **dict.fromkeys(("alone", "shared", "latency", "gain"), np.float64)),
        ranks=records(
            program.ranks, arrival=np.float64, latest=np.float64, fan_in=np.int32, fan_out=np.int32
        ),
        part=new_weights(count),
        window=records(2 * most_pairs + 1, hops=np.int64, total=np.float64),
    )


def _room_for_weights(routed: Records, system: System, resources: int, room: int) -> int:
    """Each channel may have a path of its own, but most share their links."""
    pairs = np.where(routed.kind == EXCHANGE, routed.members.astype(np.int64) ** 2, routed.pairs)
    of_pairs, of_channels = (
        int(np.minimum(room * _KEPT_PER_PAIR * pairs * paths, resources).sum())
        for paths in (1, routed.channels * system.selection.queue_pairs)
    )
    return min(of_channels, of_pairs + room * _KEPT_FOR_CHANNELS)


def _rows(activities: Activities, units_per_second: float) -> Records:
    copied = ("repeats", "depth", "members", "lane", "lanes", "channels")
    rows = records(
        len(activities.shape),
        **dict.fromkeys(("bytes", "reduction"), np.float64),
        **dict.fromkeys(("first_member", "first_pair"), np.int64),
        # Known once it has been routed.
        work=np.float64,
        alone=np.float64,  # how long its bytes take on an idle network
        latency=np.float64,  # of its slowest hop
        backlog=np.float64,  # of an exchange: see `forms._route_exchange`
        head_start=np.float64,  # how much of its time the others could spend before the last member comes
        first_kept=np.int64,
        # Of the current execution.
        first_ready=np.int64,
        started=np.int64,
        lost=np.float64,  # in all executions: the part of the head start that it has waited away
        **dict.fromkeys((*copied, "pairs", "like", "kept", "ready"), np.int32),
        kind=np.int8,  # its shape
        is_library=np.bool_,
        is_routed=np.bool_,
        is_prepared=np.bool_,
    )
    for name in (*copied, "bytes", "is_library"):
        rows[name] = getattr(activities, name)
    rows.kind, rows.reduction = activities.shape, activities.reduction_s * units_per_second
    rows.first_member, original = offsets(activities.members)[:-1], activities.originals()
    rows.first_pair, rows.pairs = offsets(activities.pairs)[original], activities.pairs[original]
    return rows


def _first_like(activities: Activities, rank_of_member: IntArray) -> IntArray:
    """The first form with the same weights: the original, or any exchange among the same ranks."""
    like, bounds = np.arange(len(activities.shape)), offsets(activities.members)
    first: dict[bytes, int] = {}
    for number in np.flatnonzero((activities.shape == EXCHANGE) & (activities.after_original == 0)).tolist():
        like[number] = first.setdefault(rank_of_member[bounds[number] : bounds[number + 1]].tobytes(), number)
    return like[activities.originals()]


def _check_pairs(program: Program, activities: Activities, system: System) -> None:
    members = activities.members * (activities.shape == EXCHANGE)
    if not members.any():
        return
    largest, selection = members.argmax(), system.selection
    flows = (
        members[largest] * (members[largest] - 1) * (selection.queue_pairs if selection.rule == ECMP else 1)
    )
    with located(program.describe(activities.send[offsets(activities.members)[largest]])):
        what = f"flows in one exchange with routing={selection.rule}"
        limits.check_limit(what, flows, limits.MAX_ROUTED_FLOWS)
