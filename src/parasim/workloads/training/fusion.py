"""Horovod's tensor fusion: every cycle, the gradients that are ready go out in batches."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from parasim.workloads.training.actions import Action, Alongside, Beside, Compute


class Gradient(NamedTuple):
    """The point of the backward pass at which a tensor's gradient is ready."""

    layer: str
    bytes: float
    is_expert: bool = False


Exchange = Callable[[list[Gradient]], list[Action]]


def batches(ready: Iterable[Gradient], threshold: float) -> list[list[Gradient]]:
    """A batch grows while it stays within the threshold. A larger tensor goes alone, and whole."""
    found: list[list[Gradient]] = []
    size = math.inf
    for gradient in ready:
        if size + gradient.bytes > threshold:
            found.append([])
            size = 0.0
        found[-1].append(gradient)
        size += gradient.bytes
    return found


def in_cycles(backward: Iterable[Action | Gradient], cycle_s: float, exchange: Exchange) -> Iterator[Action]:
    """The backward pass, cut where a cycle finds gradients ready. Cycles count its computation's time."""
    now = due = 0.0
    ready: list[Gradient] = []
    for event in backward:
        if isinstance(event, Gradient):
            due = due if ready else now + (-now % cycle_s if cycle_s else 0.0)
            ready.append(event)
            continue
        work = event.compute if isinstance(event, Alongside) else event
        seconds = work.seconds if isinstance(work, Compute) else 0.0
        if ready and isinstance(event, Compute) and now + seconds > due:
            share = max(due - now, 0) / seconds
            if share > 0:
                yield event.part(share)
            yield Beside(exchange(ready))
            event, ready = event.part(1 - share), []
        yield event
        now += seconds
    if ready:
        wait = [Compute("wait for the cycle", "wait for the cycle", due - now)] if due > now else []
        yield Beside([*wait, *exchange(ready)])
