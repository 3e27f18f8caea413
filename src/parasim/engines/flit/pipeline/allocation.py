"""VC allocation: heads bid for the free output VCs that they want, and each takes one whose bidding it has won.

One loop serves all routers, and all three allocators. A wavefront's greedy matching comes out if both sides rank
by diagonal, and a head takes only its first choice, round after round.
"""

from parasim.engines.flit.pipeline.arbiters import CIRCLE, NO_BID, draw, move_on, rank
from parasim.engines.flit.pipeline.queues import NO_FLIT, NONE, enlist, packet_of
from parasim.engines.flit.pipeline.state import State
from parasim.engines.jit.compiling import Records, inlined, unsigned, wide
from parasim.engines.jit.machine import prefetch


@inlined
def allocate(state: State) -> None:
    shared, heads = state.shared[0], state.heads
    shared.allocations += 1
    shared.may_allocate = False
    for _ in range(shared.rounds):
        shared.contests += 1
        shared.work += heads[0]
        bidders = 0
        for each in heads[1 : heads[0] + 1]:
            target = wide(state.wanted[_wanted_row(state, wide(each)), 1])
            prefetch(state.outputs, target)
            prefetch(state.arbiters.rows, shared.first_output_arbiter + target)
            prefetch(state.arbiters.rows, shared.first_head_arbiter + each)
        for index in range(1, heads[0] + 1):
            lane = wide(heads[unsigned(index)])
            state.picked[0, unsigned(bidders)] = lane
            bidders += _bid(state, lane)
        if not bidders:
            break
        shared.may_allocate = True  # for those that lose
        for index in range(bidders):
            _accept(state, wide(state.picked[0, unsigned(index)]))
        waiting = 0
        for index in range(1, heads[0] + 1):
            lane = wide(heads[unsigned(index)])
            heads[unsigned(waiting + 1)] = lane
            waiting += state.inputs[unsigned(lane)].allocating != NO_FLIT
        heads[0] = waiting


@inlined
def _wanted_row(state: State, lane: int) -> int:
    return unsigned(2 * lane + state.inputs[unsigned(lane)].side)


@inlined
def _bid(state: State, lane: int) -> bool:
    """Returns whether any VC that it wants is free."""
    shared, entry, wanted = (
        state.shared[0],
        state.entries[unsigned(lane)],
        state.wanted[_wanted_row(state, lane)],
    )
    packet = packet_of(state.packets, wide(state.inputs[unsigned(lane)].allocating))
    if shared.is_wavefront:
        _move_wavefront(state, state.wavefronts[unsigned(entry.router)])
    entry.choice = _choose(state, lane, False) if shared.heads_pick_first else NONE
    has_bid, contest = False, shared.contests & CIRCLE
    for index in range(1, wanted[0] + 1):
        target = wide(wanted[unsigned(index)])
        output = state.outputs[unsigned(target)]
        if output.holder != NONE or (shared.heads_pick_first and target != entry.choice):
            continue
        if shared.is_wavefront:
            bid = _diagonal(state, entry, output)
        else:
            bid = rank(
                state.arbiters, shared, shared.first_output_arbiter + target, wide(entry.client), packet
            )
        if output.contest != contest or bid < output.bid:
            output.contest, output.bid, output.bidder = contest, bid, lane
        has_bid = True
    return has_bid


@inlined
def _choose(state: State, lane: int, among_won: bool) -> int:
    """The head's first choice among the free VCs that it wants, or NONE."""
    shared, entry, wanted = (
        state.shared[0],
        state.entries[unsigned(lane)],
        state.wanted[_wanted_row(state, lane)],
    )
    packet = packet_of(state.packets, wide(state.inputs[unsigned(lane)].allocating))
    least, choice = NO_BID, NONE
    for index in range(1, wanted[0] + 1):
        target = wide(wanted[unsigned(index)])
        output = state.outputs[unsigned(target)]
        if output.holder != NONE or (among_won and output.bidder != lane):
            continue
        if among_won and not shared.slips:
            move_on(state.arbiters, shared, shared.first_output_arbiter + target, wide(entry.client))
        if shared.is_wavefront:
            own = _diagonal(state, entry, output)
        else:
            own = rank(state.arbiters, shared, shared.first_head_arbiter + lane, wide(output.client), packet)
        least, choice = (own, target) if own < least else (least, choice)
    return choice


@inlined
def _accept(state: State, lane: int) -> None:
    shared, entry, queue = state.shared[0], state.entries[unsigned(lane)], state.inputs[unsigned(lane)]
    target = wide(entry.choice) if shared.heads_pick_first else _choose(state, lane, not shared.is_wavefront)
    if target == NONE:
        return
    output = state.outputs[unsigned(target)]
    if output.bidder == lane or not shared.slips:
        move_on(state.arbiters, shared, shared.first_head_arbiter + lane, wide(output.client))
    if output.bidder == lane:
        move_on(state.arbiters, shared, shared.first_output_arbiter + target, wide(entry.client))
        output.holder, queue.target = lane, target
        output.holders_client = entry.client
        queue.allocated, queue.allocating = queue.allocating, NO_FLIT
        queue.side ^= 1
        enlist(state.due_inputs, queue, lane, True)


@inlined
def _move_wavefront(state: State, wavefront: Records) -> None:
    shared = state.shared[0]
    if wavefront.allocation != shared.allocations:
        wavefront.allocation = shared.allocations
        step = draw(shared, wide(wavefront.width)) if shared.draws_diagonal else 1
        wavefront.first = (wavefront.first + step) % wavefront.width


@inlined
def _diagonal(state: State, entry: Records, output: Records) -> int:
    wavefront = state.wavefronts[unsigned(entry.router)]
    return wide((entry.client + output.client - wavefront.first) % wavefront.width)
