"""VC allocation: heads bid for the free output VCs that they want, and each takes one whose bidding it has won.

The same stages serve all routers, and all three allocators. A wavefront's greedy matching comes out if both sides rank
by diagonal, and a head takes only its first choice, round after round.
"""

from parasim.engines.flit.pipeline.arbiters import CIRCLE, draw, move_on, rank
from parasim.engines.flit.pipeline.queues import NO_FLIT, NONE, enlist, packet_of
from parasim.engines.flit.pipeline.state import State
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide
from parasim.engines.jit.machine import prefetch


@inlined
def allocate(state: State) -> None:
    """Who wins is hard to predict. So each stage is a loop without a branch, which thins out a list of requests."""
    shared, requests = state.shared[0], state.requests
    shared.allocations += 1
    shared.may_allocate = False
    for _ in range(shared.rounds):
        shared.contests += 1
        shared.work += state.heads[0]
        count = _list_requests(state)
        if not count:
            break
        shared.may_allocate = True  # for those that lose
        if not shared.heads_pick_first:
            _bid(state, requests[:count])
            count = count if shared.is_wavefront else _keep_winners(state, requests[:count])
        count = _keep_first_choices(state, requests[:count])
        if shared.heads_pick_first:
            _bid(state, requests[:count])
        for request in requests[:count]:
            _accept(state, request)
        _keep_waiting_heads(state)


@inlined
def _list_requests(state: State) -> int:
    """One for each head and each free VC that it wants. Those of a head are side by side."""
    shared, heads, count = state.shared[0], state.heads[1 : state.heads[0] + 1], 0
    for lane in heads:
        target = wide(state.wanted[_wanted_row(state, wide(lane)), 1])
        prefetch(state.outputs, target)
        prefetch(state.arbiters.rows, shared.first_output_arbiter + target)
        prefetch(state.arbiters.rows, shared.first_head_arbiter + lane)
        prefetch(state.entries, wide(lane))
    for lane in heads:
        entry, wanted = state.entries[unsigned(lane)], state.wanted[_wanted_row(state, wide(lane))]
        client, head = entry.client, state.inputs[unsigned(lane)].allocating
        if shared.is_wavefront:
            _move_wavefront(state, state.wavefronts[unsigned(entry.router)])
        for index in range(1, wanted[0] + 1):
            request, target = state.requests[unsigned(count)], wanted[unsigned(index)]
            request.lane, request.target, request.client, request.head = lane, target, client, head
            count += state.outputs[unsigned(target)].holder == NONE
    return count


@inlined
def _wanted_row(state: State, lane: int) -> int:
    return unsigned(2 * lane + state.inputs[unsigned(lane)].side)


@inlined
def _bid(state: State, requests: Records) -> None:
    shared = state.shared[0]
    contest = shared.contests & CIRCLE
    for request in requests:
        output = state.outputs[unsigned(request.target)]
        bid = _rank(state, request, shared.first_output_arbiter + request.target, wide(request.client))
        is_best = (output.contest != contest) | (bid < output.bid)
        output.bid = select(is_best, bid, output.bid)
        output.contest, output.bidder = contest, select(is_best, wide(request.lane), wide(output.bidder))


@inlined
def _keep_winners(state: State, requests: Records) -> int:
    shared, count = state.shared[0], 0
    for request in requests:
        has_won = state.outputs[unsigned(request.target)].bidder == request.lane
        if not shared.slips and has_won:
            move_on(
                state.arbiters, shared, shared.first_output_arbiter + request.target, wide(request.client)
            )
        _put(requests[unsigned(count)], request, wide(request.target))
        count += has_won
    return count


@inlined
def _keep_first_choices(state: State, requests: Records) -> int:
    """One request of each head."""
    first_arbiter = state.shared[0].first_head_arbiter
    count, lane, least, choice = 0, NONE, 0, NONE
    for request in requests:
        target = wide(request.target)
        own = _rank(
            state, request, first_arbiter + request.lane, wide(state.outputs[unsigned(target)].client)
        )
        is_first = request.lane != lane
        is_best = is_first | (own < least)
        least, choice = select(is_best, own, least), select(is_best, target, choice)
        count, lane = count + is_first, wide(request.lane)
        _put(requests[unsigned(count - 1)], request, choice)
    return count


@inlined
def _put(row: Records, request: Records, target: int) -> None:
    row.lane, row.target, row.client, row.head = request.lane, target, request.client, request.head


@inlined
def _rank(state: State, request: Records, arbiter: int, client: int) -> int:
    """A wavefront has no use for the arbiter."""
    if state.shared[0].is_wavefront:
        wavefront = state.wavefronts[unsigned(state.entries[unsigned(request.lane)].router)]
        diagonal = request.client + state.outputs[unsigned(request.target)].client
        return wide((diagonal - wavefront.first) % wavefront.width)
    return rank(
        state.arbiters, state.shared[0], arbiter, client, packet_of(state.packets, wide(request.head))
    )


@inlined
def _accept(state: State, request: Records) -> None:
    shared, lane, target = state.shared[0], wide(request.lane), wide(request.target)
    queue, output = state.inputs[unsigned(lane)], state.outputs[unsigned(target)]
    if output.bidder == lane or not shared.slips:
        move_on(state.arbiters, shared, shared.first_head_arbiter + lane, wide(output.client))
    if output.bidder == lane:
        move_on(state.arbiters, shared, shared.first_output_arbiter + target, wide(request.client))
        output.holder, output.holders_client = lane, request.client
        queue.target, queue.allocated, queue.allocating = target, request.head, NO_FLIT
        queue.side ^= 1
        enlist(state.due_inputs, queue, lane, True)


@inlined
def _keep_waiting_heads(state: State) -> None:
    heads, waiting = state.heads, 0
    for lane in heads[1 : heads[0] + 1]:
        heads[unsigned(waiting + 1)] = lane
        waiting += state.inputs[unsigned(lane)].allocating != NO_FLIT
    heads[0] = waiting


@inlined
def _move_wavefront(state: State, wavefront: Records) -> None:
    shared = state.shared[0]
    if wavefront.allocation != shared.allocations:
        wavefront.allocation = shared.allocations
        step = draw(shared, wide(wavefront.width)) if shared.draws_diagonal else 1
        wavefront.first = (wavefront.first + step) % wavefront.width
