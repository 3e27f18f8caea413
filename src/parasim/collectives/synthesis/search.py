"""Finding trees for a collective, and taking those that should be fastest at its size."""

from collections.abc import Iterator

import numpy as np

from parasim.collectives.schedule import Schedule
from parasim.collectives.synthesis.forest import Aim, grow_forest
from parasim.collectives.synthesis.kept import kept
from parasim.collectives.synthesis.pairs import Forest, Pairs, Paths
from parasim.collectives.synthesis.pipeline import Phase, Pipeline, best_pipeline, first_good_enough
from parasim.collectives.synthesis.tours import find_tours
from parasim.graph.ir import REDUCING_OPCODES

_TREES = 512
_TREES_OF_ONE_ROOT = 128
_AIMS = Aim(20, cost_of_a_level=0.3, weight_of_steps=1), Aim(20, cost_of_a_level=0.04, weight_of_steps=0.2)
# With one root, a single tree moves the prices more, and the pipeline keeps all levels at work at once.
_AIMS_WITH_ONE_ROOT = tuple(aim._replace(steepness=10, weight_of_steps=0) for aim in _AIMS)
_NEGLIGIBLE = 0.01  # latency, as a share of the time
_TOURS = 3
# Messages of unequal size that meet at a link hold each other up. Those of rings are equal, and do not.
_CROWDING = 1.08


class Search:
    def __init__(self, schedule: Schedule, seed: int) -> None:
        self._seed, self._size, self._n = seed, schedule.size, schedule.n
        self._paths = Paths(schedule.system)
        self._goes_up = schedule.opcode in REDUCING_OPCODES
        self._goes_down = schedule.opcode not in ("reduce", "reduce-scatter")
        self._has_one_root = schedule.opcode in ("broadcast", "reduce")
        self._roots = np.arange(1 if self._has_one_root else schedule.n)

    def fastest(self) -> Pipeline:
        return first_good_enough([first_good_enough([*each]) for each in (self._trees(), self._rings())])

    def _trees(self) -> Iterator[Pipeline]:
        """Shallow ones, and then, unless latency counts, deeper ones that can load the links more evenly."""
        pairs = self._paths.near_pairs(self._seed)
        loads = (pairs.load[:, pairs.reverse],) * self._goes_up + (pairs.load,) * self._goes_down
        each = _TREES_OF_ONE_ROOT if self._has_one_root else max(-(-_TREES // self._n), 2)
        is_shared = np.diff(pairs.load.indptr)[:, np.newaxis] > 1
        crowded = pairs._replace(load=(pairs.load * np.where(is_shared, _CROWDING, 1)).tocsr())
        for aim in _AIMS_WITH_ONE_ROOT if self._has_one_root else _AIMS:
            tables = kept(grow_forest, pairs, loads, np.repeat(self._roots, each), aim, self._seed)
            yield (pipeline := self._pipeline(crowded, forest := Forest(*tables)))
            if forest.step.max() * pairs.latency_s.mean() > _NEGLIGIBLE * pipeline.seconds:
                return

    def _rings(self) -> Iterator[Pipeline]:
        """On one tour, on two, and so on. A root has a chain along each, in each direction."""
        n, tours = self._n, kept(find_tours, self._paths.seconds_a_byte, _TOURS, self._seed)
        for count in range(1, _TOURS + 1):
            rings = np.vstack([tours[:count], tours[:count, ::-1]])
            place = np.argsort(rings, axis=1)  # [ring, member]
            parent = np.take_along_axis(rings, place - 1, axis=1)
            is_chosen = np.zeros((n, n), bool)
            is_chosen[parent, np.arange(n)] = True
            pairs = self._paths.pairs(is_chosen)
            pair = np.searchsorted(pairs.source * n + pairs.target, parent * n + np.arange(n))
            step = (place - place.T[self._roots, :, np.newaxis]) % n  # [root, ring, member]
            yield self._pipeline(pairs, Forest(np.tile(pair, (len(self._roots), 1)), step.reshape(-1, n)))

    def _pipeline(self, pairs: Pairs, forest: Forest) -> Pipeline:
        """Reducing is spreading backwards: the same edges, each the other way and in the opposite order."""
        tree, member = np.nonzero(forest.step)
        pair, step = forest.pair[tree, member], forest.step[tree, member]
        counts, phases = (len(forest.step), len(pairs.source)), []
        if self._goes_up:
            phases.append(Phase(tree, pairs.reverse[pair], step.max() - step, True, *counts))
        if self._goes_down:
            phases.append(Phase(tree, pair, step.max() * self._goes_up + step - 1, False, *counts))
        return best_pipeline(pairs, phases, self._size)
