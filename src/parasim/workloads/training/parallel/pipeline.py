"""Pipeline parallelism: which layers a stage has, and the order of its passes and messages.

The model is cut into *chunks*, which are dealt out to the stages in turn. A stage has one, or with interleaving
(Narayanan et al., 2021) `virtual_stages` of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from parasim.errors import InputError
from parasim.workloads.training.dividing import nearest_multiples
from parasim.workloads.training.layers import Layer

RECEIVE, COMPUTE, SEND = "recv", "compute", "send"


class Event(NamedTuple):
    """A part of one microbatch's pass through one of the stage's chunks."""

    action: str
    is_forward: bool
    chunk: int
    is_outer: bool = False  # the chunk's first forward or last backward computation of the step


class Run(NamedTuple):
    times: int
    events: list[Event]


def chunks_of(layers: list[Layer], count: int, ends_count: bool) -> list[list[Layer]]:
    """Equal shares of the blocks if there are such. Otherwise, if the `ends_count`, of all layers."""
    blocks = len(layers) - 2
    if blocks % count and ends_count:
        cuts = [index * len(layers) // count for index in range(1, count)]
    else:
        cuts = [1 + index * blocks // count for index in range(1, count)]
    return [layers[start:end] for start, end in pairwise([0, *cuts, len(layers)])]


@dataclass(frozen=True)
class Schedule:
    stages: int
    chunks: int  # of a stage
    microbatches: int
    is_gpipe: bool

    def __post_init__(self) -> None:
        if self.chunks > 1 and self.microbatches % self.stages:
            raise InputError(
                f"with virtual_stages, the microbatches of a step ({self.microbatches}) must be a multiple of "
                f"pipeline_parallel ({self.stages}); {nearest_multiples(self.microbatches, self.stages)} would do"
            )

    def written_out(self, stage: int) -> list[Run]:
        ahead = self._ahead(stage)
        return [Run(1, self._events(stage, -2 * ahead, 2 * self._passes))]

    def in_loops(self, stage: int) -> list[Run]:
        """The same events, with the steady state as a loop.

        A send in a loop has one receive for all rounds, so no message may cross the loop's start or end. That holds
        if each stage starts its loop one pair of passes later than the stage before, just after a receive.
        """
        first, end = -2 * self._ahead(stage), 2 * self._passes
        if self.is_gpipe:
            rounds = self.microbatches - 1
            cuts = [(1, first, first + 2), (rounds, first + 2, first + 4)]
            cuts += [(rounds, 0, 2), (1, end - 2, end)]
        else:
            rounds = max((self._passes - self._ahead(0) - 1) // self._period, 0)
            if rounds < 2:
                return self.written_out(stage)
            start, length = 2 * stage + 1, 2 * self._period
            cuts = [(1, first, start), (rounds, start, start + length), (1, start + rounds * length, end)]
        return [Run(times, self._events(stage, start, stop)) for times, start, stop in cuts if times]

    def most_held(self, stage: int, of_chunk: list[float]) -> float:
        """The peak of what forward passes leave and backward passes free, given that of each chunk."""
        ahead = self._ahead(stage)
        if self.chunks == 1:
            return min(ahead + 1, self.microbatches) * of_chunk[0]
        held = most = sum(of_chunk[self._chunk(index, True)] for index in range(ahead))
        for index in range(min(self._period, self._passes - ahead)):
            held += of_chunk[self._chunk(ahead + index, True)]
            most = max(most, held)
            held -= of_chunk[self._chunk(index, False)]
        return most

    @property
    def _passes(self) -> int:
        return self.microbatches * self.chunks

    @property
    def _period(self) -> int:
        return self.stages * self.chunks if self.chunks > 1 else 1

    def _ahead(self, stage: int) -> int:
        """The forward passes before those that alternate with backward passes."""
        later = self.stages - stage - 1
        if self.is_gpipe:
            return self._passes
        return min(2 * later + (self.chunks - 1) * self.stages if self.chunks > 1 else later, self._passes)

    def _chunk(self, index: int, is_forward: bool) -> int:
        chunk = index // self.stages % self.chunks
        return chunk if is_forward else self.chunks - 1 - chunk

    def _events(self, stage: int, start: int, stop: int) -> list[Event]:
        """Places 2i and 2i + 1 are the two halves of the pair with the i-th backward pass."""
        events = []
        for place in range(start, stop):
            pair, half = divmod(place, 2)
            forward = list(self._pass(pair + self._ahead(stage), True))
            backward = list(self._pass(pair, False))
            if self.chunks > 1:  # as in Megatron-LM, a pair of passes starts when both inputs are there
                halves = forward[:1] + backward[:1], forward[1:] + backward[1:]
            else:
                halves = forward + backward[:1], backward[1:]
            events += halves[half]
        return events

    def _pass(self, index: int, is_forward: bool) -> Iterator[Event]:
        if 0 <= index < self._passes:
            chunk = self._chunk(index, is_forward)
            microbatch = index // (self.stages * self.chunks) * self.stages + index % self.stages
            is_outer = microbatch == (0 if is_forward else self.microbatches - 1)
            yield Event(RECEIVE, is_forward, chunk)
            yield Event(COMPUTE, is_forward, chunk, is_outer)
            yield Event(SEND, is_forward, chunk)
