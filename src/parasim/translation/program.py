"""The Program: the lowered work of all ranks, as columns with a row for each node."""

from __future__ import annotations

import copy
import json
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.arrays import FloatArray, IntArray
from parasim.io.files import PathLike, replacing
from parasim.translation.activities import Activities


class Kind(IntEnum):
    """What a node does once its predecessors have finished."""

    # These finish at once, outside the rank's queue.
    JOIN = 0  # but it waits for its `seconds`, if it has any, without a core
    NULL = 1  # a childless null instruction
    ENTER = 2  # ENTER and EXIT enclose an instruction that has work inside it
    EXIT = 3
    MERGE = 4  # needs only one of its predecessors
    LOOP_END = 5  # goes back to `partner` until it has been reached `parameter` times
    BRANCH = 6  # releases one successor, by their probabilities; `parameter` keys the draw on all ranks
    # These two enclose an instruction that needs the resource numbered `parameter`.
    ACQUIRE = 7  # waits until that is free, and until all nodes with the same `partner` are ready
    RELEASE = 8
    # These wait their turn in the rank's queue, which moves only while a core is free.
    DELAY = 9  # holds a core for `seconds`
    REDUCE = 10  # the same, within a collective; `parameter` is its share of the full vector
    PASS = 11  # send-done and recv-start, which do nothing
    SEND = 12  # hands `bytes` for `peer` to the network; `partner` is its RECV, or -1
    RECV = 13  # waits, without a core, for the message of `partner`, which is `seconds` longer on its way


class Origin(NamedTuple):
    """The graph's instruction that a node came from."""

    name: str
    opcode: str
    id: int
    parent: int  # the origin of the enclosing instruction, or -1
    executions: float  # the product of the enclosing loops' counts


_COLUMNS: dict[str, tuple[type, int]] = {  # type and default
    "kind": (np.int8, 0),
    "rank": (np.int32, 0),
    "peer": (np.int32, -1),
    "partner": (np.int32, -1),
    "origin": (np.int32, -1),
    "turns_before": (np.int8, 0),
    "turns_after": (np.int8, 0),
    "bytes": (np.float64, 0),
    "extra_bytes": (np.float64, 0),
    "seconds": (np.float64, 0),
    "parameter": (np.float64, 0),
}
_ARRAYS = (*_COLUMNS, "before", "after", "entries", "exits")
_NOTES = ("origins", "algorithms", "cores", "system_seen")


@dataclass(eq=False)
class Program:
    """Nodes, and the dependencies within each rank. Loops stay loops.

    A piece of a program (a collective, one rank's skeleton) has the same form, with positions for ranks.
    """

    kind: IntArray
    rank: IntArray
    peer: IntArray
    partner: IntArray
    origin: IntArray
    # Idle turns in the queue, for the free instructions that ParaGraph puts around this one, such as a
    # recv-start. They matter when the cores are busy: other work gets ahead at each turn.
    turns_before: IntArray
    turns_after: IntArray
    bytes: FloatArray
    extra_bytes: FloatArray  # what a SEND's message takes of the links beyond that payload, under a protocol
    seconds: FloatArray
    parameter: FloatArray
    before: IntArray  # node after[i] waits for node before[i]; a node releases its users in this order
    after: IntArray
    entries: IntArray  # the first and the last node of each rank
    exits: IntArray
    origins: list[Origin] = field(default_factory=list)
    algorithms: dict[str, str] = field(default_factory=dict)  # by opcode
    cores: int = 1  # that the graph needs on each rank
    # If an algorithm looked at the system, the digest of its view. The program then holds for no other.
    system_seen: str | None = None
    activities: Activities = field(default_factory=Activities)  # of a compact program

    @property
    def ranks(self) -> int:
        return len(self.entries)

    def __len__(self) -> int:
        return len(self.kind)

    def are(self, kind: Kind) -> np.ndarray:
        """Which nodes are of that kind. To compare with the enum itself, NumPy would widen the whole column."""
        return np.equal(self.kind, int(kind))

    def wire_bytes(self, sends: IntArray) -> FloatArray:
        """What the messages of these nodes take of each link on their way."""
        return self.bytes[sends] + self.extra_bytes[sends]

    def has_protocol(self) -> bool:
        """Whether a library's protocol adds bytes or waits to its messages."""
        waits = (self.are(Kind.JOIN) | self.are(Kind.RECV)) & (self.seconds != 0)
        return bool(np.count_nonzero(waits) or np.count_nonzero(self.extra_bytes != 0))

    def executions(self) -> FloatArray:
        """How often each node runs; in a conditional's branch, at the most. Only for reading."""
        if all(origin.executions == 1 for origin in self.origins):
            return np.broadcast_to(1.0, len(self))
        return self._by_node([origin.executions for origin in self.origins], 1.0)

    @property
    def most_executions(self) -> float:
        """A bound on the sum of `executions` that takes no pass over the nodes."""
        return len(self) * max([1.0, *(origin.executions for origin in self.origins)])

    def is_input(self) -> np.ndarray:
        """Which nodes came from an `infeed`."""
        return self._by_node([origin.opcode == "infeed" for origin in self.origins], False)

    def _by_node(self, of_origins: list[Any], default: Any) -> np.ndarray:
        if all(value == default for value in of_origins):
            return np.full(len(self), default)
        return np.array([*of_origins, default]).take(self.origin)

    def describe(self, node: int) -> str:
        origin = self.origins[self.origin[node]]
        return f"{origin.name!r} ({origin.opcode}, id {origin.id})"

    def save(self, path: PathLike) -> None:
        """For passing between the jobs of one run. This is not a format to keep."""
        notes = json.dumps({name: getattr(self, name) for name in _NOTES})
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {f"activities.{name}": column for name, column in self.activities._asdict().items()}
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, notes=notes, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> Program:
        with np.load(path) as stored:
            notes = json.loads(stored["notes"].item())
            notes["origins"] = [Origin(*origin) for origin in notes["origins"]]
            activities = Activities(*(stored[f"activities.{name}"] for name in Activities._fields))
            return cls(**{name: stored[name] for name in _ARRAYS}, **notes, activities=activities)


def check_node_count(count: int) -> None:
    limits.check_limit("instructions over all ranks", count, limits.MAX_PROGRAM_NODES, at_least=True)


class Stamped(NamedTuple):
    """Copies of a piece, a row a copy."""

    first_nodes: IntArray
    entries: IntArray
    exits: IntArray


class Mark(NamedTuple):
    """How far a builder had come."""

    nodes: int
    chunks: int
    links: int


class ProgramBuilder:
    """Collects nodes and edges an array at a time."""

    def __init__(self) -> None:
        self.size = 0
        self._chunks: list[tuple[int, tuple[int, ...], dict[str, Any]]] = []
        self._repeats: list[tuple[int, IntArray]] = []  # a first node, and how far on each copy is
        self._before: list[IntArray] = [np.empty(0, np.int32)]
        self._after: list[IntArray] = [np.empty(0, np.int32)]

    def fork(self) -> ProgramBuilder:
        """A builder that goes on from here, and leaves this one as it is."""
        fork = copy.copy(self)
        fork._chunks, fork._before, fork._after = list(self._chunks), list(self._before), list(self._after)
        fork._repeats = list(self._repeats)
        return fork

    def mark(self) -> Mark:
        return Mark(self.size, len(self._chunks), len(self._before))

    def add(self, kind: Kind, rank: IntArray, **columns: ArrayLike) -> IntArray:
        """A node on each `rank`. Returns their numbers."""
        first = self._reserve(len(rank))
        self._chunks.append((first, rank.shape, {"kind": int(kind), "rank": rank, **columns}))
        return np.arange(first, self.size, dtype=np.int32)

    def link(self, before: IntArray, after: IntArray) -> None:
        self._before.append(before.ravel())
        self._after.append(after.ravel())

    def stamp(self, piece: Program, ranks: IntArray, **columns: ArrayLike) -> Stamped:
        """A copy of `piece` for each row of `ranks`, which gives the rank at each of the piece's positions.

        `columns` take the place of the piece's own.
        """
        copies = len(ranks)
        first = self._reserve(copies * len(piece))
        first_nodes = (first + len(piece) * np.arange(copies, dtype=np.int32))[:, np.newaxis]
        moved = {
            "rank": ranks.take(piece.rank, axis=1),
            "peer": np.where(piece.peer < 0, -1, ranks.take(piece.peer, axis=1)),
            "partner": np.where(piece.partner < 0, -1, first_nodes + piece.partner),
        }
        own = {name: getattr(piece, name) for name in _COLUMNS}
        self._chunks.append((first, (copies, len(piece)), own | moved | columns))
        self.link(first_nodes + piece.before, first_nodes + piece.after)
        return Stamped(first_nodes[:, 0], first_nodes + piece.entries, first_nodes + piece.exits)

    def repeat(self, since: Mark, times: int, starts: IntArray, ends: IntArray) -> int:
        """Copy the latest nodes and edges, each time moved on by their count. Returns how far the last copy is.

        Where the nodes wait for one of `starts`, a copy waits for the matching one of `ends` in the copy before.
        """
        period = self.size - since.nodes
        self._reserve(times * period)
        shifts = period * np.arange(1, times + 1, dtype=np.int32)[:, np.newaxis]
        self._repeats.append((since.nodes, shifts))
        before = np.concatenate(self._before[since.links :], dtype=np.int32)
        is_start, order = before < since.nodes, starts.argsort()
        before[is_start] = ends[order[starts.searchsorted(before[is_start], sorter=order)]] - period
        self.link(before + shifts, np.concatenate(self._after[since.links :], dtype=np.int32) + shifts)
        return times * period

    def assign(self, since: Mark, ranks: IntArray, origins: IntArray) -> None:
        """The latest nodes have positions for ranks. Give them the rank and the origin at their position."""
        rank_or_none = np.append(ranks, -1)
        for _, _, columns in self._chunks[since.chunks :]:
            columns["rank"], columns["origin"] = ranks[columns["rank"]], origins[columns["rank"]]
            if "peer" in columns:
                columns["peer"] = rank_or_none[columns["peer"]]

    def finish(self, entries: IntArray, exits: IntArray) -> Program:
        table = _blank_columns(self.size)
        while self._chunks:
            first, shape, columns = self._chunks.pop()
            rows = slice(first, first + shape[0] * (shape[1] if len(shape) > 1 else 1))
            for name, values in columns.items():
                if len(shape) == 1:  # most chunks, and small ones, for which reshaping would take longer
                    table[name][rows] = values
                else:
                    table[name][rows].reshape(shape)[...] = values
        for first, shifts in self._repeats:
            _copy_rows(table, first, shifts)
        before, after = (np.concatenate(ends, dtype=np.int32) for ends in (self._before, self._after))
        arrays = table | {"before": before, "after": after, "entries": entries, "exits": exits}
        return Program(**arrays)  # type: ignore[arg-type]

    def _reserve(self, count: int) -> int:
        check_node_count(self.size + count)
        self.size += count
        return self.size - count


def _blank_columns(nodes: int) -> dict[str, np.ndarray]:
    """In one block, since the system hands out a large one in large pages, which is faster."""
    lengths = [np.dtype(dtype).itemsize * 8 * -(-nodes // 8) for dtype, _ in _COLUMNS.values()]
    block = np.zeros(sum(lengths), np.uint8)
    table: dict[str, np.ndarray] = {}
    for (name, (dtype, default)), start in zip(_COLUMNS.items(), accumulate([0, *lengths]), strict=False):
        table[name] = np.frombuffer(block, dtype, nodes, start)
        if default:
            table[name].fill(default)
    return table


def _copy_rows(table: dict[str, np.ndarray], first: int, shifts: IntArray) -> None:
    period = int(shifts[0, 0])
    end = first + period * (1 + len(shifts))
    for name, column in table.items():
        original = column[first : first + period]
        if not (_COLUMNS[name][1] or np.count_nonzero(original)):
            continue
        copies = column[first + period : end].reshape(-1, period)
        if name == "partner":
            np.add(original, shifts, out=copies, where=original.min() >= 0 or original >= 0)
        else:
            copies[...] = original
