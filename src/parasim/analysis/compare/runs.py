"""A run of a benchmark: one collective on one set of ranks, at several sizes."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from parasim.arrays import FloatArray, occurrence
from parasim.collectives.bandwidth import bandwidths, squashed
from parasim.errors import unknown

COLLECTIVES = (
    "all-reduce",
    "all-gather",
    "reduce-scatter",
    "all-to-all",
    "broadcast",
    "reduce",
    "gather",
    "scatter",
)
# In a sendrecv each rank sends to the next. A send is one message between two ranks.
OPCODES = (*COLLECTIVES, "sendrecv", "send")
OPCODE_BY_SQUASHED_NAME = {squashed(opcode): opcode for opcode in OPCODES} | {"bcast": "broadcast"}


def opcode_named(name: str) -> str:
    if (key := squashed(name).removesuffix("perf")) not in OPCODE_BY_SQUASHED_NAME:
        raise unknown("collective", name, OPCODES)
    return OPCODE_BY_SQUASHED_NAME[key]


@dataclass(frozen=True)
class Hints:
    """What the user says of the files."""

    opcode: str | None = None
    ranks: int | None = None
    ranks_per_node: int | None = None
    in_place: bool = False


class Timing(NamedTuple):
    size: int  # bytes of the full vector
    time_s: float
    printed_busbw: float | None = None  # GB/s


@dataclass(frozen=True)
class Run:
    source: str  # the file, and the place in it
    opcode: str
    node_of_rank: tuple[int, ...]  # nodes count from 0
    timings: tuple[Timing, ...]  # a size may come several times
    groups: tuple[tuple[int, ...], ...]  # equally large; all run the collective at once
    device: str = ""
    variant: str = ""  # what tells it from other runs of that collective in the file
    is_mean_of_ranks: bool = False  # whether a time is the mean of the ranks' own, and not the last rank's
    nccl_variables: Mapping[str, str] = field(default_factory=dict)  # by their names without NCCL_

    @property
    def ranks(self) -> int:
        """Of one group."""
        return len(self.groups[0])

    @property
    def nodes(self) -> int:
        return len(set(self.node_of_rank))

    @property
    def ranks_per_node(self) -> int:
        return max(Counter(self.node_of_rank).values())

    @property
    def title(self) -> str:
        groups = f"{len(self.groups)} groups of " if len(self.groups) > 1 else ""
        nodes = f" on {self.nodes} nodes" if self.nodes > 1 else ""
        return ", ".join(
            filter(None, [self.opcode, self.variant, f"{groups}{self.ranks} ranks{nodes}", self.device])
        )

    @property
    def columns(self) -> dict[str, Any]:
        """What tells its rows from those of other runs."""
        return {
            "source": self.source,
            "collective": self.opcode,
            "variant": self.variant,
            "device": self.device,
            "ranks": self.ranks,
            "nodes": self.nodes,
            "time_of": "mean of ranks" if self.is_mean_of_ranks else "last rank",
        }

    def places_on_nodes(self, width: int) -> list[int]:
        """For each rank, its place among nodes of so many ranks. It takes the first free one of its node."""
        nodes = np.array(self.node_of_rank)
        return list((nodes * width + occurrence(nodes)).tolist())

    def time_of(self, finish_s: FloatArray) -> float:
        """As the benchmark takes it, from the times of its ranks."""
        return float(finish_s.mean() if self.is_mean_of_ranks else finish_s.max())

    def times_by_size(self) -> dict[int, float]:
        """By ascending size: the median of its timings."""
        times = defaultdict(list)
        for timing in self.timings:
            times[timing.size].append(timing.time_s)
        return {size: statistics.median(times[size]) for size in sorted(times)}

    def sizes_to_fit(self, hold_out: bool) -> list[int]:
        """With `hold_out`, the second size is held out, and every other one from there."""
        return list(self.times_by_size())[:: 2 if hold_out else 1]

    def measured_rows(self) -> list[dict[str, float]]:
        columns = ("bytes", "measured_s", "measured_algbw_gb_per_s", "measured_busbw_gb_per_s")
        return [
            dict(zip(columns, (size, time, *bandwidths(self.opcode, self.ranks, size, time)), strict=True))
            for size, time in self.times_by_size().items()
        ]
