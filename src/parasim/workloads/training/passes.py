"""One layer's forward and backward pass as actions, and the names of its communication."""

import re
from collections.abc import Iterator

from parasim.graph.pair_sizes import PairSizes
from parasim.workloads.training.actions import Action, Alongside, Communicate, Compute
from parasim.workloads.training.fusion import Gradient
from parasim.workloads.training.layers import Exchange, Layer, Op
from parasim.workloads.training.options import SELECTIVE
from parasim.workloads.training.parallel import expert
from parasim.workloads.training.parallel.mesh import ENDS
from parasim.workloads.training.step import DATA_AXES, Step

_NAMES_OF_AXIS = {
    "pipeline": "(send|recv) (activations|gradients)|tied embedding",
    "data": "(all-gather|reduce-scatter|all-reduce|gradients of) .*",
    "expert": "(forward|recompute|backward) .* (dispatch|combine|routed tokens)",
    "context": "(forward|recompute|backward) .* keys",
    "tensor": "(forward|recompute|backward) .* (sum|tokens)",
}


def axis_of(name: str) -> str | None:
    """The kind of parallelism that a communication of this name serves. Names survive in files."""
    return next((axis for axis, names in _NAMES_OF_AXIS.items() if re.fullmatch(names, name)), None)


class Passes:
    def __init__(self, step: Step) -> None:
        self.step, self.mesh, self.timing = step, step.mesh, step.timing
        self.batch = step.options.batch

    def forward(self, layer: Layer, verb: str = "forward") -> list[Action]:
        return [each for part in layer.parts for each in self._part(f"{verb} {layer.name}", part, True)]

    def forward_s(self, layers: list[Layer]) -> float:
        """Of computation alone."""
        actions = (each for layer in layers for each in self.forward(layer))
        own = (each.compute if isinstance(each, Alongside) else each for each in actions)
        return sum(each.seconds for each in own if isinstance(each, Compute))

    def backward(self, layer: Layer) -> Iterator[Action | Gradient]:
        """With the points at which those gradients are ready that other ranks have copies of."""
        recompute = self.step.options.recompute if layer.is_block else False
        if recompute == SELECTIVE:
            cheap = tuple(op for op in layer.ops if op.rebuilt or op.feeds_rebuilt)
            yield from self.forward(layer._replace(parts=cheap), "recompute")
        elif recompute:
            yield from self.forward(layer, "recompute")
        for part in reversed(layer.parts):
            yield from self._part(f"backward {layer.name}", part, False)
            if isinstance(part, Op) and self.mesh.size(DATA_AXES[part.is_expert].copies) > 1:
                for tensor in self.step.tensors(part):
                    yield Gradient(layer.name, tensor * self.step.element_bytes, part.is_expert)

    def traffic(self, name: str, size: float) -> Compute:
        return Compute(name, name, self.timing.traffic_s(size), 0, size)

    def collective(
        self, name: str, opcode: str, axis: str, elements: float, pair_sizes: PairSizes | None = None
    ) -> list[Action]:
        """Nothing, if there is nothing to send or nobody to send it to."""
        if not elements or (axis != ENDS and self.mesh.size(axis) == 1):
            return []
        size = elements * self.step.element_bytes
        return [Communicate(name, opcode, axis, size, self.timing.reduction_s(elements, size), pair_sizes)]

    def _part(self, name: str, part: Op | Exchange, is_forward: bool) -> list[Action]:
        if isinstance(part, Exchange):
            return self._exchange(name, part, is_forward)
        compute = Compute(name, name, *self.timing.cost(part, self.batch, is_forward))
        beside = [action for each in part.beside for action in self._exchange(name, each, is_forward)]
        if not beside:
            return [compute]
        # The work is done in a piece for each member, and one piece has no transfer to hide.
        alone = 1 / self.mesh.size(part.beside[0].axis)
        return [
            Alongside(compute.part(1 - alone).slowed(self.timing.overlap_slowdown), beside),
            compute.part(alone),
        ]

    def _exchange(self, name: str, exchange: Exchange, is_forward: bool) -> list[Action]:
        elements, pair_sizes = exchange.elements * self.batch, None
        if exchange.skew > 1:
            pair_sizes = expert.pair_sizes(
                elements * self.step.element_bytes,
                self.mesh.size(exchange.axis),
                exchange.skew,
                is_inwards=is_forward != exchange.is_return,
            )
        return [
            action
            for opcode in (exchange.forward if is_forward else exchange.backward)
            for action in self.collective(
                f"{name} {exchange.name}", opcode, exchange.axis, elements, pair_sizes
            )
        ]
