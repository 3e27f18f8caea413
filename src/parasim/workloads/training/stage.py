"""One step of one stage of the pipeline."""

from collections.abc import Iterator
from itertools import groupby

from parasim import limits
from parasim.errors import InputError
from parasim.workloads.processors import Processor
from parasim.workloads.training.actions import Action, Await, Beside, Communicate, Compute, merged, repeated
from parasim.workloads.training.fusion import Gradient, batches, in_cycles
from parasim.workloads.training.layers import Layer, Model, Op
from parasim.workloads.training.layout import Among, Layout
from parasim.workloads.training.options import TrainingOptions

_BACKWARD_COST = 2  # the gradients of an operation's input and of its weights each cost a forward pass
_REDUCTION_TRAFFIC = 3  # two vectors are read and one is written
_STATE_BYTES = 4


class Stage:
    def __init__(
        self, index: int, model: Model, layout: Layout, processor: Processor, options: TrainingOptions
    ) -> None:
        self.index, self.model, self.layout = index, model, layout
        self.processor, self.options = processor, options
        self.is_first, self.is_last = index == 0, index == layout.stages - 1
        self.whole = model.split(layout.tensor)
        start, end = self._first_layer(index), self._first_layer(index + 1)
        self.layers, self.previous = self.whole[start:end], self.whole[start - 1]

    def step(self) -> list[Action]:
        forward = merged(
            [*self._message("recv", Among.PREVIOUS), *self._forward(), *self._message("send", Among.NEXT)]
        )
        backward, last_backward = (
            merged([*self._message("recv", Among.NEXT), *actions, *self._message("send", Among.PREVIOUS)])
            for actions in (self._backward(), self._last_backward())
        )
        count = self.options.microbatches
        if self.layout.stages == 1:
            early = repeated("microbatches", count - 1, merged(forward + backward)) + forward
        else:
            # No loop: a send and its receive would fall in different rounds of their stages' loops.
            instructions = count * len(forward + backward) * self.layout.ranks
            limits.check_limit("instructions", instructions, limits.MAX_INSTRUCTIONS)
            ahead = count if self.options.schedule == "gpipe" else min(self.layout.stages - self.index, count)
            early = forward * ahead + (backward + forward) * (count - ahead) + backward * (ahead - 1)
        return merged(
            [*early, *last_backward, *self._late_exchange(), Await(), *self._tied_sum(), self._update()]
        )

    def _first_layer(self, stage: int) -> int:
        blocks, stages = len(self.whole) - 2, self.layout.stages
        if stages > blocks:
            raise InputError(
                f"pipeline_parallel ({stages}) is more than the {blocks} blocks of {self.model.name}"
            )
        return 1 + stage * blocks // stages + (stage == stages) if stage else 0

    def _message(self, opcode: str, among: Among) -> list[Action]:
        if self.is_last if among == Among.NEXT else self.is_first:
            return []
        name = "activations" if (opcode == "send") == (among == Among.NEXT) else "gradients"
        elements = (self.layers[-1] if among == Among.NEXT else self.previous).output * self.options.batch
        return [Communicate(f"{opcode} {name}", opcode, among, elements * self.options.element_bytes)]

    def _forward(self) -> list[Action]:
        return self._through([(layer, self._layer_forward(layer, "forward")) for layer in self.layers])

    def _backward(self, is_last: bool = False) -> list[Action]:
        passes = [
            (layer, [each for each in self._layer_backward(layer) if not isinstance(each, Gradient)])
            for layer in reversed(self.layers)
        ]
        return self._through(passes, scatters=True, sums_copies=is_last)

    def _last_backward(self) -> list[Action]:
        """That of the step's last microbatch, in which the gradients become final."""
        if not (self._fuses and self.options.overlap):
            return self._backward(is_last=True)
        return list(in_cycles(self._backward_events(), self.options.fusion_cycle_s, self._fused))

    def _late_exchange(self) -> list[Action]:
        if not self._fuses or self.options.overlap:
            return []
        return self._fused([each for each in self._backward_events() if isinstance(each, Gradient)])

    @property
    def _fuses(self) -> bool:
        return self.layout.shards == 1 and self.layout.copies > 1

    def _backward_events(self) -> list[Action | Gradient]:
        return [each for layer in reversed(self.layers) for each in self._layer_backward(layer)]

    def _through(
        self, passes: list[tuple[Layer, list[Action]]], scatters: bool = False, sums_copies: bool = False
    ) -> list[Action]:
        """The layers' passes in turn. Sharded weights are gathered one layer ahead."""
        if self.layout.shards == 1:
            return (
                _in_loops(passes) if self.layout.tensor > 1 else [each for _, its in passes for each in its]
            )
        gathers = [self._beside([self._weights_collective(layer, "all-gather")]) for layer, _ in passes]
        actions = [*gathers[0], Await()]
        for (layer, its_actions), next_gather in zip(passes, [*gathers[1:], []], strict=True):
            actions += [*next_gather, *its_actions, *([Await()] if next_gather else [])]
            if scatters:
                sums = ["reduce-scatter"] + ["all-reduce"] * (sums_copies and self.layout.copies > 1)
                actions += self._beside([self._weights_collective(layer, opcode) for opcode in sums])
        return actions

    def _beside(self, actions: list[Action]) -> list[Action]:
        return [Beside(actions)] if self.options.overlap else actions

    def _layer_forward(self, layer: Layer, verb: str) -> list[Action]:
        name = f"{verb} {layer.name}"
        return [
            each
            for op in layer.ops
            for each in (self._op(name, op, 1), *self._tensor_sum(name, op.forward_sum))
        ]

    def _layer_backward(self, layer: Layer) -> Iterator[Action | Gradient]:
        if self.options.recompute and layer is not self.whole[0] and layer is not self.whole[-1]:
            yield from self._layer_forward(layer, "recompute")
        name = f"backward {layer.name}"
        for op in reversed(layer.ops):
            yield self._op(name, op, _BACKWARD_COST)
            yield from self._tensor_sum(name, op.backward_sum)
            yield from (Gradient(layer.name, each * self.options.element_bytes) for each in self._tensors(op))

    def _op(self, name: str, op: Op, cost: int) -> Compute:
        elements = op.moved * self.options.batch + (0 if op.is_lookup else sum(op.weights))
        return self._compute(
            name, cost * op.flops * self.options.batch, cost * elements * self.options.element_bytes
        )

    def _compute(self, name: str, flops: float, size: float) -> Compute:
        seconds = self.processor.seconds(flops, bytes_accessed=size) / self.options.efficiency
        return Compute(name, name, seconds, flops, size)

    def _tensors(self, op: Op) -> tuple[int, ...]:
        """A head that is tied to an embedding in another stage has a copy of its own."""
        return () if op.is_tied and self.is_first else op.weights

    def _weights(self, layer: Layer) -> int:
        return sum(sum(self._tensors(op)) for op in layer.ops)

    def _collective(self, name: str, opcode: str, among: Among, elements: float) -> Communicate:
        size = elements * self.options.element_bytes
        return Communicate(
            name, opcode, among, size, self._compute(name, elements, _REDUCTION_TRAFFIC * size).seconds
        )

    def _tensor_sum(self, name: str, elements: int) -> list[Action]:
        if not elements or self.layout.tensor == 1:
            return []
        return [self._collective(f"{name} sum", "all-reduce", Among.TENSOR, elements * self.options.batch)]

    def _weights_collective(self, layer: Layer, opcode: str) -> Action:
        name, elements = f"{opcode} {layer.name}", self._weights(layer)
        if opcode == "all-reduce":
            return self._collective(name, opcode, Among.COPIES, elements / self.layout.shards)
        return self._collective(name, opcode, Among.SHARDS, elements)

    def _fused(self, ready: list[Gradient]) -> list[Action]:
        actions: list[Action] = []
        for batch in batches(ready, self.options.fusion_threshold):
            name = "gradients of " + " to ".join(dict.fromkeys([batch[0].layer, batch[-1].layer]))
            size = sum(gradient.bytes for gradient in batch)
            copy = [self._compute("fusion buffer copy", 0, 2 * size)] if len(batch) > 1 else []
            total = self._collective(name, "all-reduce", Among.COPIES, size / self.options.element_bytes)
            actions += [*copy, total, *copy]
        return actions

    def _tied_sum(self) -> list[Action]:
        tied = sum(sum(op.weights) for op in self.whole[-1].ops if op.is_tied)
        if not tied or self.is_first == self.is_last:
            return []
        return [self._collective("tied embedding", "all-reduce", Among.ENDS, tied / self.layout.shards)]

    def _update(self) -> Compute:
        """Reads each gradient, rewrites the optimizer's state and writes the weight."""
        traffic = 2 * (self.options.element_bytes + self.model.optimizer_states * _STATE_BYTES)
        return self._compute("update", 0, traffic * sum(map(self._weights, self.layers)) / self.layout.shards)


def _in_loops(passes: list[tuple[Layer, list[Action]]]) -> list[Action]:
    """Equal layers in a row as a loop, whose instructions have the first one's name."""
    actions: list[Action] = []
    for _, run in groupby(passes, key=lambda each: each[0].ops):
        alike = list(run)
        actions += repeated(f"{alike[0][0].name} to {alike[-1][0].name}", len(alike), merged(alike[0][1]))
    return actions
