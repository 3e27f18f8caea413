"""What an algorithm writes: who sends which part of the data to whom, after what."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parasim import limits
from parasim.arrays import FloatArray, IntArray
from parasim.collectives.parts import WHOLE, Embedded, Part
from parasim.collectives.system_view import Look, SystemView, Viewer
from parasim.errors import InputError
from parasim.graph.pair_sizes import PairSizes


@dataclass(frozen=True, eq=False)
class Step:
    """Messages between positions of the group. On each rank the step's sends leave before it receives."""

    source: IntArray
    target: IntArray
    part: Part | Embedded
    reduce: bool
    after: tuple[Step, ...]
    emptied: np.ndarray | None = None  # messages that go out with no bytes, as in the published meshes
    stated_sizes: FloatArray | None = None  # where they do not follow from the part

    def sizes(self, whole: float) -> np.ndarray:
        """The bytes of each message, or one number for all."""
        amount = self.part.amount(whole) if self.stated_sizes is None else self.stated_sizes
        return amount if self.emptied is None else np.where(self.emptied, 0.0, amount)


After: TypeAlias = "Step | Iterable[After] | None"


def steps_of(after: After) -> tuple[Step, ...]:
    if isinstance(after, Step):
        return (after,)
    if after is not None and (isinstance(after, str) or not isinstance(after, Iterable)):
        raise InputError(f"`after` takes what `send` returned, or a list of such steps, not {after!r}")
    return tuple(dict.fromkeys(step for each in after or () for step in steps_of(each)))


class Schedule:
    """One collective on one group, as an algorithm builds it, a step at a time for all ranks at once.

    Members go by their position in the group. Block `i` of `n` is the share of position `i`: what it holds
    before an all-gather and after a reduce-scatter. A root is position 0. In an all-to-all, block `k` is what
    goes `k` positions ahead: a position starts with what it has for that one, and ends with what came as far.
    """

    def __init__(
        self,
        opcode: str,
        ranks: Sequence[int],
        size: float,
        look: Look | None = None,
        pair_sizes: PairSizes | None = None,
    ) -> None:
        self.opcode = opcode
        self.size = size  # of the full vector, in bytes
        self.n = len(ranks)
        self.positions = np.arange(self.n)
        self.steps: list[Step] = []
        self.uses_ranks = False  # if not, the schedule serves every group of n members
        self.uses_system = False
        self.pair_sizes = pair_sizes
        self.uses_pair_sizes = False
        self._ranks = np.array(ranks)
        self._look = look or Viewer()
        self._messages = 0
        self._known: set[Step] = set()

    @property
    def ranks(self) -> IntArray:
        """The rank at each position, for an algorithm that follows the system's layout."""
        self.uses_ranks = True
        return self._ranks

    @cached_property
    def system(self) -> SystemView:
        """Where each position is in the system, after placement, and the system's links."""
        self.uses_system = True
        return self._look(self.ranks)

    @property
    def pair_bytes(self) -> FloatArray | None:
        """[source, target], if the all-to-all has a size for each pair. An algorithm that never asks is refused."""
        self.uses_pair_sizes = True
        return None if self.pair_sizes is None else self.pair_sizes.matrix

    def send(
        self,
        source: ArrayLike,
        target: ArrayLike,
        part: Part | Embedded = WHOLE,
        *,
        reduce: bool = False,
        after: After = None,
        sizes: ArrayLike | None = None,
        emptied: np.ndarray | None = None,
    ) -> Step:
        """Add a step: each `source` position sends `part` to its `target`, which stores it or reduces it in.

        A rank begins the step once it has finished the steps `after`, and finishes it once it has received.
        `sizes` are the bytes of the messages, for an all-to-all with a size for each pair.
        """
        sources, targets = np.asarray(source), np.asarray(target)
        if sources.shape != targets.shape:
            sources, targets = np.broadcast_arrays(sources, targets)
        stated = None if sizes is None else self._checked_sizes(sizes, sources.size)
        step = Step(sources.ravel(), targets.ravel(), part, reduce, steps_of(after), emptied, stated)
        self.expect(sources.size)
        self._messages += sources.size
        if not self._known.issuperset(step.after):
            raise InputError(f"step {len(self.steps)}: `after` names a step of another schedule")
        if sources.size:
            self._check(step)
        self.steps.append(step)
        self._known.add(step)
        return step

    def expect(self, messages: int) -> None:
        """Refuse at once if so many further messages would pass the limit, before they are written out."""
        count = self._messages + messages
        limits.check_limit("messages in one collective", count, limits.MAX_MESSAGES, at_least=True)

    def last_steps(self) -> tuple[Step, ...]:
        """The steps that no other waits for."""
        awaited = {earlier for step in self.steps for earlier in step.after}
        return tuple(step for step in self.steps if step not in awaited)

    def embed(self, inner: Schedule, members: IntArray, blocks: IntArray, after: After) -> After:
        """Run `inner` on each row of `members`, with that row of `blocks` (out of `n`) for its vector."""
        self.expect(inner._messages * len(members))
        copy_of: dict[Step, Step] = {}
        for step in inner.steps:
            copy_of[step] = self.send(
                members[:, step.source.astype(np.int64)],
                members[:, step.target.astype(np.int64)],
                Embedded(step.part, len(step.source), blocks, self.n),
                reduce=step.reduce,
                after=[copy_of[earlier] for earlier in step.after] or after,
                emptied=None if step.emptied is None else np.tile(step.emptied, len(members)),
            )
        return [copy_of[step] for step in inner.last_steps()] or after

    def _checked_sizes(self, sizes: ArrayLike, messages: int) -> FloatArray:
        stated = np.array(sizes, np.float64).ravel()
        if self.pair_sizes is None:
            raise InputError(f"step {len(self.steps)}: `sizes` is only for a schedule that has `pair_bytes`")
        if len(stated) not in (1, messages) or not np.all((stated >= 0) & (stated <= limits.MAX_BYTES)):
            raise InputError(
                f"step {len(self.steps)}: `sizes` takes the bytes, 0 or more, of {messages} messages"
            )
        return stated

    def _check(self, step: Step) -> None:
        ends = np.concatenate([step.source, step.target])
        if ends.dtype.kind != "i" or ends.min() < 0 or ends.max() >= self.n:
            raise InputError(f"step {len(self.steps)}: positions must be integers from 0 to {self.n - 1}")
        if (step.source == step.target).any():
            raise InputError(f"step {len(self.steps)}: a position cannot send to itself")
        if not isinstance(step.part, Part | Embedded):
            raise InputError(
                f"step {len(self.steps)}: a part comes from `block` or `span`, not {step.part!r}"
            )
        if isinstance(step.part, Part):
            parts = max(np.size(step.part.start), np.size(step.part.stop))
            if parts not in (1, len(step.source)):
                raise InputError(f"step {len(self.steps)}: {parts} parts for {len(step.source)} messages")
