"""The peers of sends and receives that state none, as those of Chakra's converter for PyTorch do not."""

import re
from collections import defaultdict

from parasim.graph.ir import Group
from parasim.workloads.importers.chakra.records import Node, NodeType

# As PyTorch names the host's op: its own place in the process group, and then the peer's.
_CALL = re.compile(r"nccl:(?:send (\d{1,9})->(\d{1,9})|recv (\d{1,9})<-(\d{1,9}))")


class Peers:
    def __init__(self, nodes: list[Node]) -> None:
        self._callers = {node.id: node.ctrl_deps for node in nodes}
        self._named: dict[tuple[int, int], set[tuple[int, int]]] = {}  # by the id and the type of message
        self._called: defaultdict[tuple[int, int], set[tuple[int, int]]] = defaultdict(set)
        for node in nodes:
            if call := _CALL.fullmatch(node.name):
                kind = NodeType.SEND if call[1] else NodeType.RECV
                places = int(call[1] or call[3]), int(call[2] or call[4])
                self._named[node.id, kind] = {places}
                for caller in node.ctrl_deps:
                    self._called[caller, kind].add(places)

    def of(self, message: Node, rank: int, group: Group) -> int | None:
        if len(group) == 2 and rank in group:
            return group[1 - group.index(rank)]
        launchers = [message.id, *message.ctrl_deps, *message.data_deps]
        callers = [caller for launcher in launchers for caller in self._callers.get(launcher, [])]
        # The op that names the peer launches the kernel, or is called by that op, or calls it.
        for calls, ids in ((self._named, launchers), (self._called, launchers), (self._named, callers)):
            if found := next(filter(None, (calls.get((each, message.type)) for each in ids)), None):
                own, peer = next(iter(found))
                is_clear = len(found) == 1 and max(own, peer) < len(group) and group[own] == rank
                return group[peer] if is_clear else None
        return None
