"""An arbiter gives each of its clients a rank, and the lowest wins."""

from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.engines.jit.compiling import Records, inlined, records, unsigned, wide
from parasim.engines.jit.draws import below, next_state
from parasim.system.pipeline import Arbiter

_ROUND_ROBIN, _LEAST_RECENT, _RANDOM, _RANDOM_START, _OLDEST, _YOUNGEST = range(6)
RULES = {
    Arbiter.ROUND_ROBIN: _ROUND_ROBIN,
    Arbiter.LEAST_RECENT: _LEAST_RECENT,
    Arbiter.RANDOM: _RANDOM,
    Arbiter.RANDOM_START: _RANDOM_START,
    Arbiter.OLDEST: _OLDEST,
    Arbiter.YOUNGEST: _YOUNGEST,
}
NO_BID = 2**63 - 1
_TIE_BITS = 20
CIRCLE = 2**31 - 1  # a mask for numbers that may wrap round


class Arbiters(NamedTuple):
    rows: Records
    served: IntArray  # [arbiter, client]: when it last won, if any arbiter goes by that


def new_arbiters(rules: IntArray, clients: IntArray, random: np.random.Generator) -> Arbiters:
    rows = records(len(rules), **dict.fromkeys(("rule", "clients", "turn", "drawn"), np.int32))
    rows.rule, rows.clients, rows.turn, rows.drawn = rules, clients, random.integers(clients), -1
    width = int(clients[rules == _LEAST_RECENT].max(initial=0))
    limits.check_limit("pairs of an lru arbiter and a client", len(rules) * width, limits.MAX_ROUTING_ENTRIES)
    return Arbiters(rows, np.zeros((len(rules), width), np.int64))


@inlined
def draw(shared: Records, count: int) -> int:
    shared.random = next_state(shared.random)
    return below(shared.random, count)


@inlined
def rank(arbiters: Arbiters, shared: Records, number: int, client: int, packet: Records) -> int:
    arbiter = arbiters.rows[unsigned(number)]
    if arbiter.rule == _ROUND_ROBIN:
        return (client - arbiter.turn) & CIRCLE
    if arbiter.rule == _RANDOM_START:
        if arbiter.drawn != shared.contests & CIRCLE:
            arbiter.drawn, arbiter.turn = shared.contests & CIRCLE, draw(shared, wide(arbiter.clients))
        return (client - arbiter.turn) & CIRCLE
    first = 0
    if arbiter.rule == _LEAST_RECENT:
        first = arbiters.served[number, client]
    elif arbiter.rule != _RANDOM:
        first = packet.age if arbiter.rule == _OLDEST else -packet.age
    return first << _TIE_BITS | draw(shared, 1 << _TIE_BITS)


@inlined
def move_on(arbiters: Arbiters, shared: Records, number: int, winner: int) -> None:
    arbiter = arbiters.rows[unsigned(number)]
    arbiter.turn = winner + 1
    if arbiters.served.shape[1] and arbiter.rule == _LEAST_RECENT:
        arbiters.served[number, winner] = shared.contests
