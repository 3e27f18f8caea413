"""Where the ranks of an nccl-tests run were: from its list of devices, which people often shorten."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from parasim import limits
from parasim.analysis.compare.runs import Hints
from parasim.errors import InputError, warn

_ASK = "If the list was shortened, give --ranks and --ranks-per-node"


class Device(NamedTuple):
    group: int
    host: str
    name: str


class Layout(NamedTuple):
    groups: tuple[tuple[int, ...], ...]
    node_of_rank: tuple[int, ...]


@dataclass
class DeviceList:
    by_rank: dict[int, Device] = field(default_factory=dict)
    ends_in_dots: bool = False  # which may stand for more ranks, or for other output

    @property
    def names(self) -> str:
        return " and ".join(dict.fromkeys(device.name for device in self.by_rank.values()))

    def layout(self, source: str, hints: Hints, fits: Callable[[int], bool]) -> Layout:
        """`fits` tells whether the table's bandwidths can be those of a group of so many ranks."""
        count = max(self.by_rank) + 1
        limits.check_limit("ranks", count, limits.MAX_RANKS)
        if len(self.by_rank) < count:
            if not hints.ranks:
                missing = min(set(range(count)) - self.by_rank.keys())
                raise InputError(f"the line of rank {missing} is missing from the list of devices. {_ASK}")
            return self._filled_in(hints.ranks, hints.ranks_per_node)
        listed = self._as_listed()
        members = len(listed.groups[0])
        may_go_on = self.ends_in_dots or not fits(members)
        if may_go_on and hints.ranks and hints.ranks > count and fits(hints.ranks):
            return self._filled_in(hints.ranks, hints.ranks_per_node)
        if not fits(members):
            raise InputError(
                f"its columns, busbw and algbw are not those of its collective on the {members} ranks that it "
                f"lists. {_ASK}"
            )
        if may_go_on and not hints.ranks and fits(members + 1):
            warn(f"{source}: taken as {count} ranks, though dots follow the list of devices. {_ASK}")
        return listed

    def _as_listed(self) -> Layout:
        groups: dict[int, list[int]] = defaultdict(list)
        nodes: dict[str, int] = {}
        node_of_rank = []
        for rank, device in sorted(self.by_rank.items()):
            groups[device.group].append(rank)
            node_of_rank.append(nodes.setdefault(device.host, len(nodes)))
        if len({len(members) for members in groups.values()}) > 1:
            raise InputError("its groups of ranks differ in size, so one table cannot describe them")
        return Layout(tuple(map(tuple, groups.values())), tuple(node_of_rank))

    def _filled_in(self, ranks: int, ranks_per_node: int | None) -> Layout:
        """Equal nodes of consecutive ranks, which must agree with the lines that are there."""
        if max(self.by_rank) >= ranks:
            raise InputError(f"--ranks {ranks}, but it lists rank {max(self.by_rank)}")
        if any(device.group for device in self.by_rank.values()):
            raise InputError("its ranks form several groups, which takes the whole list of devices")
        divisors = [width for width in range(1, ranks + 1) if ranks % width == 0]
        widths = list(filter(self._suits_hosts, [ranks_per_node] if ranks_per_node else divisors))
        if ranks_per_node and not widths:
            raise InputError(f"--ranks-per-node {ranks_per_node} does not agree with the hosts that it lists")
        if len(widths) != 1:
            raise InputError("its shortened list of devices does not tell the nodes: give --ranks-per-node")
        return Layout((tuple(range(ranks)),), tuple(rank // widths[0] for rank in range(ranks)))

    def _suits_hosts(self, width: int) -> bool:
        pairs = {(device.host, rank // width) for rank, device in self.by_rank.items()}
        return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))
