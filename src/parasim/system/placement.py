"""Placement: on which of the system's ranks, its *position*, each rank of a graph runs."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parasim.arrays import IntArray
from parasim.errors import InputError, located, unknown
from parasim.io.files import read_text
from parasim.io.rank_patterns import named_file
from parasim.io.units import whole_number
from parasim.system.readers.placement_file import parse_positions

LINEAR, RANDOM, RANDOM_NODES = "linear", "random", "random-nodes"
_RANDOM_STREAM = 100  # apart from the streams of the run time and the networks


class RandomNodes(NamedTuple):
    """The ranks fill whole nodes, which are drawn from the whole system."""

    ranks_per_node: int


Placement = str | list[int] | RandomNodes


def read_placement(setting: Any, folder: Path, ranks_per_node: int | None = None) -> Placement:
    """A name or a list of positions. A file, here or in `folder`, gives way to its list."""
    if isinstance(setting, list):
        return _checked(setting)
    if not isinstance(setting, str):
        raise InputError(f"expected {LINEAR}, {RANDOM}, a file or a list of positions, not {setting!r}")
    if setting.strip().lower() in (LINEAR, RANDOM):
        return setting.strip().lower()
    if setting.strip().lower().replace("_", "-") == RANDOM_NODES:
        if ranks_per_node is None:
            raise InputError(f"{RANDOM_NODES} needs a system that has nodes: a cluster, such as dgx-h100")
        return RandomNodes(ranks_per_node)
    path = named_file(os.path.expanduser(setting), folder)  # noqa: PTH111 (takes any text)
    if re.fullmatch(r"[\w-]{0,50}", setting) and not path.is_file():
        names = (LINEAR, RANDOM, RANDOM_NODES) if ranks_per_node else (LINEAR, RANDOM)
        raise InputError(f"{unknown('placement', setting, names)}, a file or a list of positions")
    text = read_text(path)
    with located(path):
        return _checked(parse_positions(text))


def place(placement: Placement, ranks: int, positions: int, seed: int) -> IntArray:
    """The position of each of `ranks` ranks, on a system that has `positions` of them."""
    if placement == LINEAR:
        return np.arange(ranks, dtype=np.int32)
    if not isinstance(placement, list):
        together = placement.ranks_per_node if isinstance(placement, RandomNodes) else 1
        firsts = together * np.random.default_rng([seed, _RANDOM_STREAM]).permutation(positions // together)
        return np.add.outer(firsts, np.arange(together)).ravel()[:ranks].astype(np.int32)
    if len(placement) < ranks:
        raise InputError(f"the placement has {len(placement)} positions, but the graph has {ranks} ranks")
    if max(placement) >= positions:
        raise InputError(
            f"the placement puts rank {placement.index(max(placement))} at {max(placement)}, "
            f"but the system's positions are 0 to {positions - 1}"
        )
    return np.array(placement[:ranks], np.int32)


def place_jobs(
    jobs: Sequence[tuple[str, int, Placement | None]], of_system: Placement, positions: int, seed: int
) -> IntArray:
    """The position of each rank of the jobs, which have a name, a count of ranks and perhaps a placement.

    Those that list their positions get them. The others, in turn, take the first that their placement leaves free.
    """
    is_free, placed = np.ones(positions, bool), {}
    for name, ranks, own in sorted(jobs, key=lambda job: not isinstance(job[2], list)):
        rule = of_system if own is None else own
        with located(name):
            if isinstance(own, list):
                order = place(own, ranks, positions, seed)
                if len(taken := order[~is_free[order]]):
                    raise InputError(f"another job is at position {taken[0]} already")
            else:
                order = place(rule, len(rule) if isinstance(rule, list) else positions, positions, seed)
                nodes = order.reshape(-1, own.ranks_per_node if isinstance(own, RandomNodes) else 1)
                order = nodes[is_free[nodes].all(axis=1)].ravel()
            if len(order) < ranks:
                raise InputError(f"it has {ranks} ranks, but its placement finds {len(order)} free positions")
        placed[name] = order[:ranks]
        is_free[placed[name]] = False
    return np.concatenate([placed[name] for name, _, _ in jobs])


def _checked(values: list[Any]) -> list[int]:
    positions = [whole_number(f"the position of rank {rank}", each, 0) for rank, each in enumerate(values)]
    if not positions:
        raise InputError("it holds no positions")
    position, times = Counter(positions).most_common(1)[0]
    if times > 1:
        raise InputError(f"it puts {times} ranks at position {position}, which takes one")
    return positions
