"""A ring, a pipeline or an exchange as one activity of the solver.

It starts when its last member is ready, with the weights of all its pairs, and each member ends some lag after the
last byte. Weights and lags are found at the first execution, and kept for all copies.
"""

from typing import NamedTuple

from parasim.engines.jit.compiling import OutOfRoom, Records, compiled, inlined, unsigned, wide
from parasim.engines.rate import chains, exchanges, lists, routes, solver
from parasim.engines.rate.form_table import EXCHANGE, RING, Forms
from parasim.engines.rate.weights import Weights, add_weight
from parasim.engines.runtime.scheduler import Runtime, deliver

_STAGES = 64  # at which an exchange's backlog is measured
_GOLDEN = 0.618034  # its multiples fill the interval from 0 to 1 evenly


class Network(NamedTuple):
    """What forms share with messages."""

    solver: solver.Solver
    routing: routes.Routing
    weights: Weights  # of the activity that is being put together


@inlined
def is_last_member(form: Records, now: int) -> bool:
    """One more member is ready."""
    if not form.ready:
        form.first_ready = now
    form.ready += 1
    if form.ready < form.members:
        return False
    form.ready, form.started = 0, now
    return True


@inlined
def end(forms: Forms, runtime: Runtime, number: int, now: int) -> None:
    """The last byte has left. Forms that leave the same ranks take turns, and each sends while the others' fly."""
    form = forms.rows[unsigned(number)]
    hidden = min(max(now - form.started - form.alone, 0.0), (form.lanes - 1) * form.alone)
    for member in forms.members[form.first_member : form.first_member + form.members]:
        deliver(
            runtime, wide(member.send), now + int(max(member.lag - hidden, min(member.lag, form.latency)))
        )
    if not form.is_library:  # whose members do wait for each other, since its buffers are small
        form.lost += min(form.started - form.first_ready, form.head_start)


@compiled
def weigh(forms: Forms, spraying: exchanges.Spraying, network: Network, number: int) -> None:
    """Put the form's weights into `network.weights`, and work out its times."""
    form = forms.rows[number]
    like, selection = forms.rows[form.like], network.routing.selection[0]
    selection.has_chosen = False
    if like.is_routed:
        add_kept(forms, like, network.weights)
        if form.kind != EXCHANGE:
            _copy_times(forms, like, form)
            return
    elif form.kind == EXCHANGE:
        _route_exchange(forms, spraying, network, like)
    else:
        _route_pairs(forms, network, form)
    if not like.is_routed and not selection.has_chosen:
        _keep(forms, like, network.weights)

    # A member of an exchange sends its messages in turn, so the solver's rate is that of a member and not of a pair.
    form.work = form.bytes * (form.members - 1 if form.kind == EXCHANGE else form.repeats)
    form.alone = form.work * _time_per_byte(network, network.weights, network.weights)
    form.is_prepared = like.is_routed
    if form.kind == EXCHANGE:
        form.latency, form.backlog = like.latency, like.backlog
        form.head_start = (
            form.alone - form.work * _busiest(forms, network, network.weights, network.weights)[0]
        )
        chains.time_exchange(forms, form)
        return
    if form.kind == RING:
        chains.time_ring(forms, form)
    else:
        chains.time_pipeline(forms, form)
    if like.is_routed:  # a copy may run before its original
        _copy_times(forms, form, like)


@compiled
def _copy_times(forms: Forms, source: Records, form: Records) -> None:
    form.work, form.alone, form.latency = source.work, source.alone, source.latency
    form.head_start, form.is_prepared = source.head_start, True
    for place in range(form.members):
        forms.members[form.first_member + place].lag = forms.members[source.first_member + place].lag


@inlined
def add_kept(forms: Forms, form: Records, weights: Weights) -> None:
    for kept in forms.kept[form.first_kept : form.first_kept + form.kept]:
        add_weight(weights, kept.resource, kept.weight)


@inlined
def _keep(forms: Forms, form: Records, weights: Weights) -> None:
    common = forms.common[0]
    form.first_kept, form.kept, form.is_routed = common.kept, lists.count(weights.resources), True
    common.kept += form.kept
    if common.kept > len(forms.kept):
        raise OutOfRoom
    for index, resource in enumerate(weights.resources[: form.kept]):
        kept = forms.kept[form.first_kept + index]
        kept.resource, kept.weight = resource, weights.of_resource[resource]


@compiled
def _route_pairs(forms: Forms, network: Network, form: Records) -> None:
    """Also fills `forms.hops`, for which each pair is routed again once the weights of all are known."""
    pairs, part, form.latency = forms.pairs, forms.part, 0.0
    for pair in range(form.first_pair, form.first_pair + form.pairs):
        _route_listed(forms, network, network.weights, form, pair)
    for index, hop in enumerate(forms.hops[: form.pairs]):
        pair = form.first_pair + index
        hop.latency = _route_listed(forms, network, part, form, pair)
        hop.latency += pairs.delay_s[pair] * forms.common[0].units_per_second
        hop.alone = form.bytes * _time_per_byte(network, part, part)
        hop.shared = form.bytes * _time_per_byte(network, part, network.weights)
        form.latency = max(form.latency, hop.latency)
        _clear(part)


@compiled
def _route_listed(forms: Forms, network: Network, weights: Weights, form: Records, pair: int) -> int:
    """Each of a library's channels has connections of its own. All else between two ranks shares one."""
    pairs = forms.pairs
    source, target = forms.position[pairs.source[pair]], forms.position[pairs.target[pair]]
    path = (wide(pairs.tree[pair]) * form.lanes + form.lane) * form.is_library
    return _route(
        network, weights, source, target, path * form.channels, wide(form.channels), pairs.weight[pair]
    )


@compiled
def _route_exchange(forms: Forms, spraying: exchanges.Spraying, network: Network, form: Records) -> None:
    """Also finds its `backlog`: how much longer, for each byte of work, it takes than its busiest link does.

    A member sends to the next first, and to the one before it last. So a link that only the last messages use starts
    late. The distances are taken in stages from the last, to see how far any link is then behind the members' own.
    A sprayed exchange has its weights already, and one distance stands for each stage.
    """
    members, weights = forms.members[form.first_member : form.first_member + form.members], network.weights
    distances = len(members) - 1
    is_sprayed = not (network.routing.selection[0].hashes or forms.common[0].adapts)
    form.latency = 0.0
    later = forms.part if is_sprayed else weights
    stages = min(distances, _STAGES)
    behind = 0.0
    if is_sprayed:
        for place, member in enumerate(members):
            spraying.order[place] = member.in_order
        form.latency = exchanges.add_exchange(spraying, network.routing, weights, len(members), 1 / distances)
    for stage in range(stages - 1, -1, -1):
        first = 1 + stage * distances // stages
        end = 1 + (stage + 1) * distances // stages
        amount = 1 / distances
        if is_sprayed:  # a sample at equal steps could always fall on the same digit
            amount, first = amount * (end - first), first + int(stage * _GOLDEN % 1 * (end - first))
            end = first + 1
        for place, member in enumerate(members):
            for distance in range(first, end):
                source, target = member.rank, members[(place + distance) % len(members)].rank
                latency = _route(
                    network, later, forms.position[source], forms.position[target], wide(0), wide(1), amount
                )
                form.latency = max(form.latency, latency)
        sending, busiest = _busiest(forms, network, later, weights)
        behind = max(behind, busiest - sending)
    _clear(forms.part)
    sending, busiest = _busiest(forms, network, weights, weights)
    form.backlog = max(sending + behind - busiest, 0.0)


@compiled
def _route(
    network: Network,
    weights: Weights,
    source: int,
    target: int,
    first_channel: int,
    channels: int,
    amount: float,
) -> int:
    routing, loads, latency = network.routing, network.solver.sharing.resources, 0
    selection, first_set = routing.selection[0], routes.first_set_of(routing, source, target)
    pair = routes.pair_number(len(routing.router_of_rank), source, target)
    flows = routes.flows_of(routing, target)
    first_flow, flows = first_channel * flows, flows * (channels if selection.hashes else 1)
    for flow in range(first_flow, first_flow + flows):
        latency = max(
            latency, routes.add_flow(routing, weights, first_set, target, pair, flow, amount / flows, loads)
        )
    return latency


@compiled
def _busiest(forms: Forms, network: Network, load: Weights, most: Weights) -> tuple[float, float]:
    """The longest time for each byte among the links that leave ranks, and among all. No load counts above `most`."""
    resources, sending, busiest = network.solver.sharing.resources, 0.0, 0.0
    for resource in load.resources[: lists.count(load.resources)]:
        time = min(load.of_resource[resource], most.of_resource[resource]) / resources[resource].capacity
        sending, busiest = max(sending, time * forms.leaves_rank[resource]), max(busiest, time)
    return sending, busiest


@compiled
def _time_per_byte(network: Network, path: Weights, load: Weights) -> float:
    """On the busiest resource of `path`."""
    resources, time = network.solver.sharing.resources, 0.0
    for resource in path.resources[: lists.count(path.resources)]:
        time = max(time, load.of_resource[unsigned(resource)] / resources[unsigned(resource)].capacity)
    return time


@inlined
def _clear(weights: Weights) -> None:
    for resource in weights.resources[: lists.clear(weights.resources)]:
        weights.of_resource[unsigned(resource)] = 0.0
