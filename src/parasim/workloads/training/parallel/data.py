"""Data parallelism, and the three stages of ZeRO (Rajbhandari et al., 2020) that shard it.

zero  sharded                 weights are gathered     gradients are summed
0     nothing                 never                    once a step, in fused all-reduces
1     the optimizer's state   once a step              once a step, by reduce-scatters
2     and the gradients       once a step              for each microbatch
3     and the weights         in each pass             for each microbatch
"""

from collections.abc import Iterable
from itertools import groupby, pairwise

from parasim.workloads.training.actions import Action, Await, Beside, Compute, merged, repeated
from parasim.workloads.training.fusion import Gradient, batches, in_cycles
from parasim.workloads.training.layers import Layer
from parasim.workloads.training.parallel.mesh import TENSOR
from parasim.workloads.training.passes import Passes
from parasim.workloads.training.step import DATA_AXES

_GATHER, _SCATTER, _SUM = "all-gather", "reduce-scatter", "all-reduce"


class DataParallel:
    """A stage's passes through its chunks, with the weights and gradients that travel around them."""

    def __init__(self, passes: Passes, layers: list[Layer]) -> None:
        self.passes, self.layers, self.step = passes, layers, passes.step
        self.zero, self.overlaps = self.step.zero, self.step.options.overlap
        self._gathers_once = self.zero in (1, 2)
        self._next = {layer.name: following for layer, following in pairwise(layers)}

    def before_passes(self) -> list[Action]:
        """The weights of the last update are gathered during the next step's first forward pass."""
        return (
            self._beside(self._collectives(self.layers[:1], _GATHER))
            if self._gathers_once and self.overlaps
            else []
        )

    def forward(self, chunk: list[Layer], is_first: bool) -> list[Action]:
        passes = [self.passes.forward(layer) for layer in chunk]
        if not (is_first and self._gathers_once and self.overlaps):
            return self._through(chunk, passes, sums=[])
        actions: list[Action] = []
        for layer, its_actions in zip(chunk, passes, strict=True):
            ahead = self._collectives([self._next[layer.name]], _GATHER) if layer.name in self._next else []
            actions += [Await(), *self._beside(ahead), *its_actions]
        return actions

    def backward(self, chunk: list[Layer], is_last: bool) -> list[Action]:
        """In the step's last microbatch the gradients become final."""
        layers = chunk[::-1]
        if is_last and self.overlaps and self.zero == 0 and (events := self._events(layers)):
            return list(in_cycles(events, self.step.options.fusion_cycle_s, self._fused))
        passes = [
            [each for each in self.passes.backward(layer) if not isinstance(each, Gradient)]
            for layer in layers
        ]
        if self.zero > 1 and self.step.upkeep_bytes:
            for layer, its_actions in zip(layers, passes, strict=True):
                size = self.step.upkeep_bytes * self.step.parameters([layer])
                its_actions.append(self.passes.traffic(f"backward {layer.name}", size))
        if is_last and self.overlaps and self.zero == 1:
            return [
                each
                for layer, its_actions in zip(layers, passes, strict=True)
                for each in (*its_actions, *self._beside(self._collectives([layer], _SCATTER)))
            ]
        return self._through(layers, passes, sums=[_SCATTER] + [_SUM] * is_last if self.zero > 1 else [])

    def after_passes(self) -> list[Action]:
        if self.overlaps or self.zero > 1:
            return []
        if self.zero == 1:
            return self._collectives(self.layers, _SCATTER)
        return self._fused([each for each in self._events(self.layers[::-1]) if isinstance(each, Gradient)])

    def after_update(self) -> list[Action]:
        return self._collectives(self.layers, _GATHER) if self._gathers_once and not self.overlaps else []

    def _events(self, layers: list[Layer]) -> list[Action | Gradient]:
        """The backward pass with its gradients, or nothing if none of them has copies."""
        events = [each for layer in layers for each in self.passes.backward(layer)]
        return events if any(isinstance(each, Gradient) for each in events) else []

    def _through(self, layers: list[Layer], passes: list[list[Action]], sums: list[str]) -> list[Action]:
        """The layers' passes in turn. Sharded weights come one layer ahead, and their gradients go one behind."""
        if self.zero < 3 and not sums:
            is_flat = self.step.is_written_out and self.step.mesh.size(TENSOR) == 1
            return _in_turn(layers, passes, None if is_flat else [layer.parts for layer in layers])
        gathers = [
            self._beside(self._collectives([layer], _GATHER) if self.zero == 3 else []) for layer in layers
        ]
        scatters = [
            self._beside([each for opcode in sums for each in self._collectives([layer], opcode)])
            for layer in layers
        ]
        waits: list[list[Action]] = [[Await()] for _ in layers[1:]]
        rounds = [
            [*behind, *ahead, *own, *wait]
            for behind, ahead, own, wait in zip(
                [[], *scatters[:-1]], [*gathers[1:], []], passes, [*waits, []], strict=True
            )
        ]
        parts = [None, *(layer.parts for layer in layers), None]
        kinds = None if self.step.is_written_out else list(zip(parts, parts[1:], parts[2:], strict=False))
        return [*gathers[0], Await(), *_in_turn(layers, rounds, kinds), *scatters[-1]]

    def _beside(self, actions: list[Action]) -> list[Action]:
        return [Beside(actions)] if self.overlaps and actions else actions

    def _collectives(self, layers: list[Layer], opcode: str) -> list[Action]:
        """A collective of these layers' weights or gradients, and one of their experts'."""
        actions: list[Action] = []
        for is_expert, (shards, copies) in DATA_AXES.items():
            name = f"{opcode} {_span(layer.name for layer in layers)}" + " experts" * is_expert
            elements: float = sum(self.step.weights(layer, is_expert) for layer in layers)
            if opcode == _SUM:
                actions += self.passes.collective(
                    name, opcode, copies, elements / self.step.mesh.size(shards)
                )
            else:
                actions += self.passes.collective(name, opcode, shards, elements)
        return actions

    def _fused(self, ready: list[Gradient]) -> list[Action]:
        actions: list[Action] = []
        for is_expert, (_, copies) in DATA_AXES.items():
            alike = [gradient for gradient in ready if gradient.is_expert == is_expert]
            for batch in batches(alike, self.step.options.fusion_threshold):
                name = f"gradients of {_span(each.layer for each in batch)}" + " experts" * is_expert
                size = sum(gradient.bytes for gradient in batch)
                copy = [self.passes.traffic("fusion buffer copy", 2 * size)] if len(batch) > 1 else []
                total = self.passes.collective(name, _SUM, copies, size / self.step.element_bytes)
                actions += [*copy, *total, *copy]
        return actions


def _span(names: Iterable[str]) -> str:
    first, *others = names
    return " to ".join(dict.fromkeys([first, *others[-1:]]))


def _in_turn(layers: list[Layer], rounds: list[list[Action]], kinds: Iterable[object] | None) -> list[Action]:
    """Layers of one kind in a row become a loop, whose instructions have the first one's name."""
    if kinds is None:
        return [each for its_actions in rounds for each in its_actions]
    actions: list[Action] = []
    for _, run in groupby(zip(kinds, layers, rounds, strict=True), key=lambda each: each[0]):
        _, alike, its_rounds = zip(*run, strict=True)
        body = merged(its_rounds[0])
        if all(isinstance(action, Compute) for action in body):
            actions += [each for its_actions in its_rounds for each in merged(its_actions)]
        else:
            actions += repeated(f"{alike[0].name} to {alike[-1].name}", len(alike), body)
    return actions
