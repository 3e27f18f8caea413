"""What the communicating ops of a module move, and between which ranks."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from parasim import limits
from parasim.errors import InputError, warn
from parasim.graph.ir import Group
from parasim.workloads.importers.hlo.groups import parse_groups
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.shapes import Shape
from parasim.workloads.importers.hlo.syntax import integers

GRAPH_OPCODE_OF_COLLECTIVE = {
    "all-reduce": "all-reduce",
    "all-gather": "all-gather",
    "reduce-scatter": "reduce-scatter",
    "all-to-all": "all-to-all",
    "ragged-all-to-all": "all-to-all",
    "collective-broadcast": "broadcast",
    "collective-reduce": "reduce",
}
PAIRED = frozenset({"collective-permute", "send", "recv"})
TRANSFERS = PAIRED.union(GRAPH_OPCODE_OF_COLLECTIVE)
_SEND_PAIRS = re.compile(r'_xla_send_recv_source_target_pairs="?(\{[\d,{}\s]*?\}\s*\})')
_SHARDED_OVER = re.compile(r"devices=\[([\d,]+)\]")


def is_transfer(op: Op) -> bool:
    return op.action in TRANSFERS


def is_network_transfer(op: Op) -> bool:
    return is_transfer(op) and not op.is_set("is_host_transfer")


def is_network_follow_up(op: Op) -> bool:
    action = op.opcode.rpartition("-")[0]
    return action in TRANSFERS and not op.is_set("is_host_transfer")


def check_known(op: Op) -> None:
    """Refuse an op that communicates in a way that is not known: as computation, it would be lost."""
    for attribute in ("replica_groups", "source_target_pairs"):
        if attribute in op.attributes and not (is_transfer(op) or op.is_follow_up):
            raise InputError(
                f"{op.name} has {attribute}, so it communicates, but ParaSim does not know the collective "
                f"{op.action!r}. It knows {', '.join([*GRAPH_OPCODE_OF_COLLECTIVE, *sorted(PAIRED)])}"
            )


def operand_bytes(op: Op) -> int:
    return sum(operand.shape.size_bytes for operand in op.operands)


def result_bytes(op: Op) -> int:
    return 0 if op.action == "send" else op.result.size_bytes


def payloads(op: Op) -> list[Shape]:
    """The operands that travel, without tokens, offsets, output buffers and roots."""
    shapes = [operand.shape for operand in op.operands]
    if op.action in ("send", "ragged-all-to-all") or "slice_sizes" in op.attributes:
        return [shapes[0]]
    return shapes[:-1] if op.is_set("has_dynamic_root") else shapes


def payload_bytes(op: Op) -> int:
    """The size that a graph gives the op: the full vector of a collective, or one message."""
    if op.action in ("all-gather", "recv"):
        return result_bytes(op)
    shapes = payloads(op)
    if "slice_sizes" in op.attributes:  # a permute in place sends only these parts of its input
        array, slices = next(shapes[0].arrays()), re.findall(r"\{([^{}]+)\}", op.attributes["slice_sizes"])
        return sum(math.prod(integers(each)) for each in slices) * array.size_bytes // max(1, array.elements)
    # The result's type may be wider than the operands', and a profile may quote operands without their shapes.
    elements = sum(each.elements for each in shapes)
    if op.action not in ("send", "reduce-scatter") and elements in (0, op.result.elements):
        return result_bytes(op)
    return sum(shape.size_bytes for shape in shapes)


def written_groups(op: Op) -> tuple[Group, ...]:
    """The op's groups or (source, destination) pairs, with the ids as its text has them."""
    if op.action not in PAIRED:
        return parse_groups(op.attributes.get("replica_groups", "{}"))
    in_frontend = _SEND_PAIRS.search(op.attributes.get("frontend_attributes", ""))
    pairs = parse_groups(op.attributes.get("source_target_pairs", in_frontend[1] if in_frontend else "{}"))
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("each of its pairs must be {source,destination}")
    return pairs


def _id_kind(op: Op) -> str:
    """What the numbers in the op's groups count: XLA decides it by two attributes."""
    if op.is_set("use_global_device_ids"):
        return "device"
    if not _has_channel(op):
        return "replica"
    if op.action in ("all-reduce", "all-gather", "reduce-scatter", "collective-reduce"):
        return "whole replica"
    return "partition"


def _has_channel(op: Op) -> bool:
    channel = op.attributes.get("channel_id")
    return channel is not None and not (channel == "0" and op.action in ("send", "recv"))


@dataclass(frozen=True)
class Devices:
    """The devices that a module was compiled for, and the number of ranks that it is to run on.

    The device of a partition of a replica is `replica * partitions + partition`.
    """

    replicas: int
    partitions: int
    ranks: int

    @property
    def count(self) -> int:
        return self.replicas * self.partitions

    def ids(self) -> tuple[np.ndarray, np.ndarray]:
        """The replica-id and the partition-id of each rank. Scaling adds replicas, if there are several."""
        is_partitioned_only = self.replicas == 1 < self.partitions
        return np.divmod(
            np.arange(self.ranks, dtype=np.uint32), self.ranks if is_partitioned_only else self.partitions
        )

    def rank_groups(self, op: Op) -> tuple[Group, ...]:
        """The op's groups or pairs as ranks."""
        groups = self._device_groups(op)
        if self.ranks == self.count:
            return groups
        if op.action not in PAIRED and len(groups[0]) == self.count:
            return (tuple(range(self.ranks)),)
        if all(len(group) == 1 for group in groups):
            return tuple((rank,) for rank in range(self.ranks))
        raise InputError(
            f"this {op.action} does not span all {self.count} devices as one group, so the program is not "
            f"data parallel and cannot be scaled to {self.ranks} ranks. Compile it for that many devices"
        )

    def _device_groups(self, op: Op) -> tuple[Group, ...]:
        kind, groups = _id_kind(op), written_groups(op)
        if not groups and op.action not in PAIRED:
            everyone = {"device": self.count, "partition": self.partitions}.get(kind, self.replicas)
            groups = (tuple(range(everyone)),)
        stride, partitions = self.partitions, range(self.partitions)
        if kind == "device":
            return groups
        if kind == "partition":
            return tuple(
                tuple(r * stride + p for p in group) for r in range(self.replicas) for group in groups
            )
        if kind == "replica":
            return tuple(tuple(r * stride + p for r in group) for group in groups for p in partitions)
        return tuple(tuple(r * stride + p for r in group for p in partitions) for group in groups)


def find_devices(ops: Iterable[Op], header: dict[str, str], ranks: int | None = None) -> Devices:
    """Count the devices. Many dumps do not state them, so the groups and the shardings are read too."""
    every_op = list(ops)
    transfers = list(filter(is_network_transfer, every_op))
    needed = dict.fromkeys(("device", "replica", "partition"), 1)
    for op in transfers:
        with op.blamed():
            kind = _id_kind(op).removeprefix("whole ")
            needed[kind] = max(needed[kind], max(map(max, written_groups(op)), default=0) + 1)
            needed["device"] = max(needed["device"], _implied_group_size(op))
    if transfers and "num_partitions" not in header:
        needed["partition"] = max(needed["partition"], *map(_shards, every_op))

    replicas = max([needed["replica"], *integers(header.get("replica_count", ""))])
    partitions = max([needed["partition"], *integers(header.get("num_partitions", ""))])
    has_channels = any(
        map(_has_channel, transfers) if transfers else (op.opcode == "partition-id" for op in every_op)
    )
    is_unstated = replicas * partitions == 1 and not any(map(written_groups, transfers))
    wanted = (ranks or 1) if is_unstated and needed["device"] == 1 else needed["device"]
    if has_channels:
        partitions = max(partitions, math.ceil(wanted / replicas))
    else:
        replicas = max(replicas, math.ceil(wanted / partitions))
    limits.check_limit("devices", replicas * partitions, limits.MAX_RANKS)
    if transfers and is_unstated and not ranks and wanted == 1:
        warn("nothing says how many devices the collectives span, so there is one. Give it with --ranks N")
    return Devices(replicas, partitions, ranks or replicas * partitions)


def _implied_group_size(op: Op) -> int:
    """What the ratio of an op's operand and result tells of the number of devices."""
    if op.action not in ("all-gather", "reduce-scatter"):
        return 1
    part, whole = sorted((operand_bytes(op), result_bytes(op)))
    return whole // part if part else 1


def _shards(op: Op) -> int:
    sharded = _SHARDED_OVER.search(op.attributes.get("sharding", ""))
    return min(math.prod(integers(sharded[1])), 2**63) if sharded else 1
