"""Matching each send with its recv. Between two ranks, they match in the order in which they start."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from parasim.errors import InputError
from parasim.graph.ir import Group
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.steps import Ranks
from parasim.workloads.importers.hlo.transfers import Devices, is_network_transfer, written_groups

_OWNER = {"send": 0, "recv": 1}  # its place in a pair


class Route(NamedTuple):
    """The sends and recvs of one route match each other."""

    pair: Group
    channel: str | None


class Half(NamedTuple):
    """One instruction of the graph."""

    side: str
    tag: int
    pairs: tuple[Group, ...]


class Messages:
    def __init__(self, devices: Devices, ops: Iterable[Op]) -> None:
        self._devices = devices
        self._channels_agree = _channels_agree(ops)
        self._ends: dict[tuple[Op, Ranks], list[tuple[str, Route]]] = {}
        self._tags: dict[object, int] = {}
        self._started: Counter[tuple[str, Route]] = Counter()
        self._unmatched: dict[tuple[Route, int], tuple[str, Op]] = {}

    def open_ends(self, op: Op, ranks: Ranks) -> list[tuple[str, Route]]:
        """The sends and recvs that the ranks make in this op and that another op must match."""
        if (op, ranks) not in self._ends:
            with op.blamed():
                pairs = self._pairs(op)
            if op.action == "collective-permute":
                sides, channel = list(_OWNER), op.action
                pairs = [pair for pair in pairs if not ranks.issuperset(pair)]
            else:
                sides = [op.action]
                channel = op.attributes.get("channel_id", "") if self._channels_agree else ""
            self._ends[op, ranks] = [
                (side, Route(pair, channel))
                for side in sides
                for pair in pairs
                if pair[_OWNER[side]] in ranks
            ]
        return self._ends[op, ranks]

    def halves(self, op: Op, ranks: Ranks) -> list[Half]:
        """The instructions for the op's next execution, the sends first."""
        pairs_of: defaultdict[tuple[str, int], list[Group]] = defaultdict(list)
        if op.action == "collective-permute" and (whole := list(filter(ranks.issuperset, self._pairs(op)))):
            tag = self._tag(object())
            pairs_of.update({(side, tag): whole for side in _OWNER})
        for side, route in self.open_ends(op, ranks):
            self._started[side, route] += 1
            number = self._started[side, route]
            pairs_of[side, self._tag((route.channel, number))].append(route.pair)
            if self._unmatched.pop((route, number), None) is None:
                self._unmatched[route, number] = side, op
        halves = [Half(side, tag, tuple(pairs)) for (side, tag), pairs in pairs_of.items()]
        return sorted(halves, key=lambda half: _OWNER[half.side])

    def check_all_matched(self) -> None:
        if self._unmatched:
            (route, _), (side, op) = next(iter(self._unmatched.items()))
            sends, recvs = (self._started[each, route] for each in _OWNER)
            raise InputError(
                f"line {op.line}: {op.name} has no {'recv' if side == 'send' else 'send'} to match it: "
                f"rank {route.pair[0]} sends {'more' if sends > recvs else 'fewer'} messages to "
                f"rank {route.pair[1]} than that rank receives"
            )

    def _pairs(self, op: Op) -> list[Group]:
        pairs = [pair for pair in self._devices.rank_groups(op) if pair[0] != pair[1]]
        if any(len({pair[end] for pair in pairs}) < len(pairs) for end in _OWNER.values()):
            raise InputError(
                "a device is the source or the target of several of its pairs, and one is the most"
            )
        return pairs

    def _tag(self, key: object) -> int:
        return self._tags.setdefault(key, len(self._tags) + 1)


def _channels_agree(ops: Iterable[Op]) -> bool:
    """Whether every send has a recv on its own channel. If not, channels mean nothing, as on a GPU."""
    routes: dict[str, set[Route]] = {side: set() for side in _OWNER}
    for op in ops:
        if op.action in routes and is_network_transfer(op):
            routes[op.action] |= {Route(pair, op.attributes.get("channel_id")) for pair in written_groups(op)}
    return routes["send"] == routes["recv"]
