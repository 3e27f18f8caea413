"""What the random choice of a port and a VC for each packet does to the two ends of a message."""

from math import ceil, inf

from parasim.engines.flow.chance import pick
from parasim.engines.flow.queues import Queues, add_up, draw_shares
from parasim.engines.jit.compiling import Records, inlined

_FEW_PACKETS = 4  # a lane: up to this, packets are dealt one by one rather than by the normal approximation


@inlined
def deal_message(queues: Queues, queue: Records, flits: float, most_late: float) -> tuple[float, float]:
    """Queue a whole message. Returns how many of its flits lie beyond the mean backlog, and over how many cycles.

    Leaves in `scratch` what `last_flit` needs.
    """
    lanes, shares = queues.lanes[queue.first_lane : queue.end_lane], queues.scratch
    if len(lanes) == 1:
        shares[0] = flits
    elif flits > _FEW_PACKETS * len(lanes) * queues.packet:
        draw_shares(queues, shares, len(lanes), flits / len(lanes))
    else:
        for lane in range(len(lanes)):
            shares[lane] = 0
        for packet in range(ceil(flits / queues.packet)):
            shares[pick(queues.dice[0], len(lanes))] += min(queues.packet, flits - packet * queues.packet)
    for lane in range(len(lanes)):
        lanes[lane] += max(shares[lane], 0.0)
    queue.arrived += flits
    add_up(queue, lanes)

    late = moment = 0.0
    for lane in range(len(lanes)):
        lag = lanes[lane] - queue.backlog / queue.ports
        sending = max(min(lag, shares[lane]), 0.0)
        late, moment = late + sending, moment + sending * (lag - sending / 2)
        shares[lane] = 0.0 if shares[lane] > 0 else inf
    if min(late, most_late) < queues.packet:
        return 0.0, 0.0
    return min(late, most_late), 2 * moment / late * queue.ports / queue.capacity


@inlined
def deal_evenly(queues: Queues, queue: Records, flits: float) -> None:
    """As `deal_message`, for a switch that gives each port its share."""
    lanes = queues.lanes[queue.first_lane : queue.end_lane]
    for lane in range(len(lanes)):
        lanes[lane] += flits / queue.ports
        queues.scratch[lane] = flits / queue.ports - ceil(flits / queue.ports)  # shares are whole flits
    queue.arrived += flits
    add_up(queue, lanes)


@inlined
def place_last_packets(queues: Queues, queue: Records, flits: float, rate: float) -> None:
    """Leave in `scratch` what `last_flit` needs, for a message that has flowed in at `rate` at the most."""
    lanes = len(queues.lanes[queue.first_lane : queue.end_lane])
    first = pick(queues.dice[0], lanes)
    for back in range(lanes):
        earlier = back * queues.packet
        lane = first + back - (lanes if first + back >= lanes else 0)
        queues.scratch[lane] = earlier / rate * queue.capacity / queue.ports if earlier < flits else inf


@inlined
def last_flit(queues: Queues, queue: Records) -> tuple[float, float]:
    """How many flits the port of a message's last flit sends until that is gone: if no more come, and at most.

    `scratch` holds how much each lane has sent since it got its last packet of the message. Later packets get
    ahead through the port's other VCs, by as much as the VCs' backlogs differ.
    """
    lanes, alone, overtaken = queues.lanes[queue.first_lane : queue.end_lane], 0.0, 0.0
    for lane in range(len(lanes)):
        ahead = lanes[lane] - queues.scratch[lane]
        if ahead > 0:
            _draw_vc_waits(queues, queue, ahead)
            alone = max(alone, ahead)
            for vc in range(queue.vcs):  # in its last round, a packet follows only half of the other VCs
                overtaken = max(overtaken, queues.vc_waits[vc] - (queue.vcs - 1) * queues.packet / 2)
    return alone, max(alone, overtaken)


@inlined
def vanguard(queues: Queues, queue: Records, flits: float) -> tuple[float, float]:
    """How many flits of a new message leave before the mean backlog is gone, and over how many cycles.

    They are those in the lanes and VCs whose backlog is below the mean. The cycles keep their mean lead.
    """
    if queue.backlog == 0 or queue.has_rivals:
        return 0.0, 0.0
    mean, early, moment = queue.backlog / queue.ports, 0.0, 0.0
    for backlog in queues.lanes[queue.first_lane : queue.end_lane]:
        _draw_vc_waits(queues, queue, backlog)
        for vc in range(queue.vcs):
            lead = max(mean - queues.vc_waits[vc], 0.0)
            sending = min(lead, flits / queue.ports)
            early += sending / queue.vcs
            moment += sending / queue.vcs * (lead - sending / 2)
    if early < queues.packet:
        return 0.0, 0.0
    return early, min(2 * moment / early, mean) * queue.ports / queue.capacity


@inlined
def _draw_vc_waits(queues: Queues, queue: Records, backlog: float) -> None:
    """Put into `vc_waits` how much a port with this backlog sends until each VC's part of it is gone.

    The VCs have been served alike while the queue has been busy, and so differ as their arrivals do.
    """
    arrivals = (queue.arrived - queue.arrived_when_idle) / queue.ports
    draw_shares(queues, queues.vc_waits, queue.vcs, arrivals / queue.vcs)
    for vc in range(queue.vcs):
        wait = backlog + queue.vcs * queues.vc_waits[vc] - arrivals
        queues.vc_waits[vc] = min(max(wait, 0.0), queue.vcs * backlog)
