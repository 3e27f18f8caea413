"""What a send costs: its channels, its protocol, and the rate that they allow.

It takes two hops: the receiver says that it is ready, and then the data comes.
"""

import math
from typing import NamedTuple

from parasim.collectives.libraries.nccl.costs import (
    NIC_PAYLOAD,
    PAYLOAD,
    across_hop,
    inside_hop,
    nvlink_hop_s,
)
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import LL, RING, SIMPLE
from parasim.collectives.libraries.nccl.paths import default_channels, rated_nic
from parasim.collectives.libraries.nccl.tuning import network_hop_us
from parasim.collectives.protocol import Hop, Protocol

_KIB, _MIB = 2**10, 2**20
_CHANNEL_OVER_NIC = 14e9  # bytes a second, as NCCL counts a channel when it sizes a connection


class Send(NamedTuple):
    """Between one pair, inside a node or across."""

    hop: Hop
    rate: float  # that its channels can copy
    link_rate: float  # of the payload, to all peers together, if nothing else uses the links
    chunks: float  # the bytes of one on each channel. The receiver copies the last when all has arrived


def pool_of(layout: Layout, channels: int | None) -> int:
    return _power_of_two_from(channels or default_channels(layout, RING))


def send_inside(layout: Layout, size: float, pool: int, peers: int = 1) -> Send:
    """Half of a thread block sends, and half receives."""
    hardware, channels = layout.hardware, _channels(layout, size, pool)
    proto = LL if size <= 16 * _KIB * channels else SIMPLE
    hop = inside_hop(
        1 / (PAYLOAD[proto] * hardware.constants.nvlink_share),
        nvlink_hop_s(layout, RING, LL) + nvlink_hop_s(layout, RING, proto),
    )
    return Send(
        hop,
        channels * hardware.constants.channel_rate / 2,
        hardware.scale_up_to(peers) / hop.weight,
        channels * 512 * _KIB * (proto == SIMPLE),
    )


def send_across(layout: Layout, size: float, pool: int) -> Send:
    hop = across_hop(1 / NIC_PAYLOAD, 2e-6 * network_hop_us(layout, "send", RING, SIMPLE))
    channels = _channels(layout, size, pool)
    return Send(hop, channels * _CHANNEL_OVER_NIC, layout.hardware.nic / hop.weight, channels * 128 * _KIB)


def paced(send: Send, size: float, peers: int = 1) -> Hop:
    """With the time by which the channels to so many peers lag behind the link, for `size` bytes to each."""
    lag_s = max(size / send.rate - size * peers / send.link_rate, 0.0)
    return send.hop._replace(delay_s=send.hop.delay_s + lag_s + min(size, send.chunks) / send.rate)


def hop_of_lone_send(layout: Layout, size: float, is_inside: bool, channels: int | None) -> Hop:
    """Its delay includes the launch."""
    weight, delay_s = paced(
        (send_inside if is_inside else send_across)(layout, size, pool_of(layout, channels)), size
    )
    return Hop(weight, delay_s + layout.hardware.constants.launch_s)


def protocol_of_sends(layout: Layout, size: float, pool: int) -> Protocol:
    """For a collective with blocks of this size."""
    constants, peers = layout.hardware.constants, layout.gpus - 1
    inside, across = send_inside(layout, size, pool, peers), send_across(layout, size, pool)
    # A pool that cannot fill the links holds them for as long as it needs.
    rate = min(inside.link_rate, pool * constants.channel_rate / 2)
    weight = layout.hardware.scale_up_to(peers) / rate
    inside = inside._replace(hop=inside.hop._replace(weight=weight), link_rate=rate)
    hops = paced(inside, size, peers), paced(across, size, layout.ranks - layout.gpus)
    own_block_s = size / min(pool * constants.channel_rate, layout.hardware.memory / 2)
    return Protocol(constants.launch_s + own_block_s, *hops, layout.node_of)


def _channels(layout: Layout, size: float, pool: int) -> int:
    most, largest_part = pool, 16 * _MIB
    if layout.nodes > 1:
        most = min(pool, _power_of_two_from(rated_nic(layout) * 1e9 / _CHANNEL_OVER_NIC))
        largest_part = 128 * _KIB
        while most > 1 and most * math.ceil(layout.ranks / 8) > pool:
            most //= 2
    least = most
    while least > 1 and least * layout.ranks > pool:
        least //= 2
    channels = max(min(least, math.ceil(size / (64 * _KIB))), 1)
    while size / channels > largest_part and 2 * channels <= most:
        channels *= 2
    return channels


def _power_of_two_from(count: float) -> int:
    return 1 << (math.ceil(count) - 1).bit_length()
