"""Bare messages between ranks: listed, from a CSV file, or in a pattern."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.graph.builder import Builder
from parasim.graph.ir import BARE, Graph, Instruction
from parasim.graph.rank_graphs import RankGraphs
from parasim.options import Count, Flag, Index, Ranks, Size, path_text
from parasim.workloads.generators import traffic_patterns
from parasim.workloads.generators.base import Generator
from parasim.workloads.generators.transfer_lists import Transfer, listed_transfers, read_transfers

# With the options that only they take.
_PATTERNS = {"permutation": ("seed",), "shift": ("distance",), "incast": ("senders",)}


def _traffic(given: Any) -> str | list[Transfer]:
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return listed_transfers(given)
    text = path_text(given)
    if text.strip().lower() in _PATTERNS:
        return text.strip().lower()
    if not Path(text).suffix and not Path(text).exists():
        raise InputError(f"{unknown('pattern', text, _PATTERNS)}, or the name of a CSV file")
    return text


def _pattern_of(traffic: str | list[Transfer]) -> str | None:
    return traffic if isinstance(traffic, str) and traffic in _PATTERNS else None


class Transfers(Generator):
    """Bare messages, with no library's protocol: a pattern, or a list of source, target, size and start.

    A rank ends at its last arrival, or when it starts its last message if that is later.
    """

    positional = ("traffic", "ranks")
    subject = "traffic"

    traffic: Annotated[Any, PlainValidator(_traffic), Flag("TRAFFIC")]
    """permutation, shift, incast, or a CSV file. In Python also a list of (source, target, size, start_s)."""
    ranks: Ranks | None = None
    """A pattern needs it. For a list it defaults to the highest rank named, plus one."""
    size: Size | None = None
    """Bytes of each message of a pattern."""
    seed: Index | None = None
    """Draws the permutation. By default 1."""
    distance: Count | None = None
    """In a shift, rank r sends to rank r + distance, round the end. By default 1."""
    senders: Count | None = None
    """In an incast, the last so many ranks send to rank 0. By default all others."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        pattern = _pattern_of(self.traffic)
        own = ("size", *_PATTERNS[pattern]) if pattern else ()
        for option in ("size", "seed", "distance", "senders"):
            if getattr(self, option) is not None and option not in own:
                raise InputError(f"{option} does not apply to {pattern or 'a list of transfers'}")
        return self

    @classmethod
    def takes_size(cls, options: Mapping[str, Any]) -> bool:
        return bool(_pattern_of(options["traffic"]))

    def files(self) -> list[Path]:
        is_file = isinstance(self.traffic, str) and not _pattern_of(self.traffic)
        return [Path(self.traffic).expanduser()] if is_file else []

    def graph(self) -> RankGraphs:
        transfers = self._transfers()
        limits.check_limit("transfers", len(transfers), limits.MAX_TRANSFERS)
        highest = max(max(each.source, each.target) for each in transfers)
        if self.ranks is not None and highest >= self.ranks:
            raise InputError(
                f"a transfer names rank {highest}, but the {self.ranks} ranks are numbered from 0"
            )
        return _rank_graphs(transfers, self.ranks or highest + 1)

    def _transfers(self) -> list[Transfer]:
        if not (pattern := _pattern_of(self.traffic)):
            return read_transfers(*self.files()) if self.files() else self.traffic
        if self.ranks is None or self.size is None:
            raise InputError(f"the pattern {pattern} needs ranks and a size")
        if self.ranks < 2:
            raise InputError(f"the pattern {pattern} needs 2 ranks or more")
        options = self.model_dump(include=set(_PATTERNS[pattern]), exclude_none=True)
        pairs = getattr(traffic_patterns, pattern)(self.ranks, **options)
        return [Transfer(source, target, self.size, 0.0) for source, target in pairs]


def _rank_graphs(transfers: list[Transfer], ranks: int) -> RankGraphs:
    """One graph for all ranks would cost each of them a node for every transfer."""
    of_rank: list[list[tuple[Transfer, int]]] = [[] for _ in range(ranks)]
    between: Counter[tuple[int, int]] = Counter()
    for transfer in sorted(transfers, key=lambda each: each.start_s):
        pair = transfer.source, transfer.target
        for rank in pair:
            of_rank[rank].append((transfer, between[pair]))
        between[pair] += 1
    return RankGraphs(range(ranks), lambda rank: _graph_of(rank, of_rank[rank]))


def _graph_of(rank: int, tagged: list[tuple[Transfer, int]]) -> Graph:
    """All receives, and then the sends in the order of time, with a delay between each two starts."""
    build = Builder()
    instructions = [
        build.instruction(f"from_{source}", "recv", bytes_out=size, tag=tag, groups=((source,),))
        for (source, target, size, _), tag in tagged
        if target == rank
    ]
    wait: list[Instruction] = []
    now_s = 0.0
    for (source, target, size, start_s), tag in tagged:
        if source != rank:
            continue
        if start_s > now_s:
            wait, now_s = [build.instruction(f"wait{BARE}", "delay", wait, seconds=start_s - now_s)], start_s
            instructions += wait
        instructions.append(
            build.instruction(f"to_{target}{BARE}", "send", wait, bytes_in=size, tag=tag, groups=((target,),))
        )
    return Graph("transfers", build.subroutine("main", instructions), rank)
