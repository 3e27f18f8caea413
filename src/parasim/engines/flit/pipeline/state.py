"""What the kernel knows. A lane is one VC of one link: an output, the channel, and the input at its far end."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.flit.pipeline.arbiters import Arbiters
from parasim.engines.flit.pipeline.paths import Paths
from parasim.engines.flit.pipeline.sensor import Sensor
from parasim.engines.jit.calendar import Calendar
from parasim.engines.jit.compiling import Records

ROUTER_CLOCK, CHANNEL_CLOCK = 0, 1

# Events on the routers' clock, in their order within a cycle. The subject is a lane.
LOAD = 0  # the congestion sensor learns of `flits` more or fewer
ROUTED = 1
CROSSED = 2  # `flits` reach the output queue. `message` is the first of them
ROUTER_KINDS = 3

# Events on the channels' clock.
ARRIVED = 0  # the flit `message`, at the input
CREDIT = 1
INJECTED = 2  # an interface's queue sees a new message
LEFT = 3  # a flit leaves an input-queued router
FADED = 4  # `flits` cease to be phantoms
CHANNEL_KINDS = 5

_BIT = np.uint8  # 0 or 1. A hot loop would test a np.bool_ anew before each use
_QUEUE = {
    "flits": np.int64,
    "taken": np.int64,  # flits so far
    "first": np.int32,  # the ends of the chain of packets whose heads wait. `last` is 0 if there are none
    "last": np.int32,
    "leaving": np.int32,  # the packet whose flits are being taken, and how many are `left`
    "left": np.int32,
}
INPUT = _QUEUE | {
    "routing": np.int32,  # the route slot holds a head that waits for its route
    "routed": np.int32,  # or a flit that may move on
    "allocating": np.int32,  # the VC slot holds a head that waits for a VC
    "allocated": np.int32,  # or a flit that has one
    "switching": np.int32,  # the flit in the switch slot
    "target": np.int32,  # the output lane that its latest packet has, or at which that waits for room
    "latency": np.int32,  # of the channel
    "side": np.int8,  # heads take turns with its two lists of wanted lanes. This is the VC slot's
    "must_ask": _BIT,  # the VC slot has a head that has not yet asked
    "is_due": _BIT,
}
ENTRY = {  # what only heads need of an input
    **dict.fromkeys(("lane", "router", "station", "protocol", "vc_class", "routing_latency"), np.int32),
    "axis": np.int32,  # along which its link leads
    "client": np.int32,  # its number among the router's input VCs
    "next_waiter": np.int32,
    "side": np.int8,  # the list of wanted lanes that routing fills next
    "is_first": np.bool_,  # its link comes from a rank
    "is_from_below": np.bool_,  # in a fat tree
}
OUTPUT = {
    "bit": np.int64,  # of its VC
    "sent": np.int64,
    "bid": np.int64,  # the best one for it in the latest `contest`
    "contest": np.int32,
    "bidder": np.int32,
    "holder": np.int32,  # the input lane that has this VC. In an output-queued router, the first that waits
    "holders_client": np.int32,
    "client": np.int32,  # its number among the router's output VCs
    "port": np.int32,
    "credits": np.int32,
    "asking": np.int32,  # the flit that wants the port, and the credits that it `needs`
    "needs": np.int32,
    "is_due": _BIT,  # a flit can cross to its queue
}
OUTPUT_QUEUE = _QUEUE | {  # an input-queued router has none
    "room": np.int64,
    "granted": np.int64,  # the channel cycle in which the port last took a flit
    "asking": np.int32,  # the flit that wants to cross to it, and the room that it `needs`
    "needs": np.int32,
    "last_waiter": np.int32,
    "is_due": _BIT,
}
PORT = {
    "asking": np.int64,  # this and the next two are masks of VCs
    "eligible": np.int64,
    "lock": np.int64,
    "free_cycle": np.int64,  # of the queue behind an input-queued router's crossbar
    "arrival": np.int64,  # the channel cycle in which its latest flit arrives
    "latency": np.int32,
    "crossbar_latency": np.int32,
    "clock": np.int8,
    "way": np.int8,  # round a torus
    **dict.fromkeys(("ejects", "needs_whole_packet", "locks", "unlocks_when_idle"), np.bool_),
    "is_due": _BIT,
}
PACKET = {
    "age": np.int64,  # the instant at which it was made, or came to this router
    **dict.fromkeys(("message", "flits", "behind"), np.int32),
    "router": np.int32,  # of its destination
    "via": np.int32,  # the router that it is still to visit, or NONE
}
MESSAGE = {
    "flits_left": np.int64,
    "last": np.int64,
    **dict.fromkeys(("source", "destination", "node"), np.int32),
}
REQUEST = {  # of the `head` at the input `lane`, for the output lane `target`
    **dict.fromkeys(("head", "lane", "target"), np.int32),
    "client": np.int32,  # as in the lane's entry
}
OPTION = {"vcs": np.int64, "reading": np.float64, "link": np.int32, "hops": np.int32, "is_detour": np.bool_}


class State(NamedTuple):
    inputs: Records  # these four by lane
    entries: Records
    outputs: Records
    output_queues: Records
    ports: Records
    arbiters: Arbiters  # of the ports, then of the outputs, then of the heads
    wavefronts: Records  # by router
    packets: Records
    free_packets: IntArray
    messages: Records
    free_messages: IntArray
    schemes: Records  # by protocol class
    paths: Paths
    sensor: Sensor
    kept: Records  # of the options of the packet that is being routed
    wanted: (
        IntArray  # two lists of output lanes for each input: of the heads in its route slot and its VC slot
    )
    heads: IntArray  # the list of inputs that ask for a VC
    requests: Records  # theirs, in one round of allocation
    picked: IntArray  # three rows in which a loop sets lanes aside for the next
    due_inputs: IntArray
    due_crossings: IntArray
    due_queues: IntArray
    due_ports: IntArray  # a list for each clock
    router_events: Calendar
    channel_events: Calendar
    shares: IntArray  # of one message, by queue of its interface
    shared: Records  # one row: settings, the clocks and counters
