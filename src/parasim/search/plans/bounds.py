"""Closed forms for the least time and the least memory of a plan, quick enough for every plan."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.search.plans.rehearsal import seconds_of
from parasim.search.plans.space import Choices, Space
from parasim.search.plans.timing import Seconds
from parasim.workloads.training.actions import Communicate
from parasim.workloads.training.contention import sent_bytes
from parasim.workloads.training.fusion import Gradient
from parasim.workloads.training.layers import Layer
from parasim.workloads.training.parallel.mesh import Mesh
from parasim.workloads.training.parallel.pipeline import chunks_of
from parasim.workloads.training.passes import Passes
from parasim.workloads.training.step import DATA_AXES, STATE_BYTES, Step

_ONE_MICROBATCH = {"pipeline_parallel": 1, "virtual_stages": 1, "global_batch": None, "microbatches": None}


class Candidate(NamedTuple):
    choices: Choices
    microbatches: int
    mesh: Mesh

    @property
    def samples(self) -> int:
        return int(self.mesh.replicas * self.microbatches * self.choices["batch"])


class _Traffic(NamedTuple):
    """A collective of each layer's weights, by chunk and stage."""

    total_s: FloatArray
    first_s: FloatArray  # of the chunk's first layer, which no computation of the same pass hides
    lost_s: FloatArray  # what they take from the computation beside them

    def beside(self, pass_s: FloatArray) -> FloatArray:
        return np.maximum(pass_s + self.lost_s + self.first_s, self.total_s)


class Layers:
    """The model's layers under one split. Arrays have an entry for each, worked out once for each kind."""

    def __init__(self, space: Space, split: Choices) -> None:
        self._space, self._split = space, split | _ONE_MICROBATCH
        self._step = space.step(self._split)
        (layers,) = self._step.chunks
        self.count = len(layers)
        self._kinds = list({id(layer.parts): layer for layer in layers}.values())
        places = {id(layer.parts): place for place, layer in enumerate(self._kinds)}
        self._kind = np.array([places[id(layer.parts)] for layer in layers])
        self._held = cache(lambda recompute: self._by_layer(lambda layer: self._step.held(layer, recompute)))
        self._passes = cache(self._passes_s)

    def least_s(self, plan: Candidate, seconds: Seconds) -> float:
        """The busiest stage's work, after its first input and before its last gradient is back at the start."""
        zero, stages, starts = plan.choices["zero"], plan.mesh.stages, self._starts(plan)

        def by_chunk(of_layer: FloatArray) -> FloatArray:
            """[chunk, stage]."""
            return np.add.reduceat(of_layer, starts).reshape(-1, stages)

        def traffic(opcode: str, times: int) -> _Traffic:
            taken, lost = (
                times * self._of_weights(plan.mesh, opcode, each) for each in (seconds, self._lost_s)
            )
            if opcode == "all-gather":  # nothing is computed until a chunk's first weights are there
                lost[starts] = 0.0
            return _Traffic(by_chunk(taken), taken[starts].reshape(-1, stages), by_chunk(lost))

        forward_s, backward_s = map(
            by_chunk, self._passes(plan.choices["batch"], plan.choices["recompute"], seconds)
        )
        gather = traffic("all-gather", zero > 0)
        reduce = traffic("reduce-scatter" if zero else "all-reduce", 1)
        upkeep_s = by_chunk(self._upkeep_s)
        if zero > 1 and reduce.total_s.any():
            backward_s, upkeep_s = backward_s + upkeep_s, np.zeros_like(upkeep_s)
        gathered_s, reduced_s = gather.beside(forward_s), reduce.beside(backward_s)
        once_s = (gathered_s - forward_s)[0, 0]
        if zero == 3:
            reduced_s = np.maximum(reduced_s + gather.lost_s, reduce.total_s + gather.total_s)
            passes_s, once_s = gathered_s + reduced_s, 0.0
        elif zero == 2:  # between stages, a chunk's last gradients may travel beside the next forward pass
            passes_s = forward_s + reduced_s - reduce.first_s * (stages > 1)
        else:
            passes_s, once_s = forward_s + backward_s, once_s + (reduced_s - backward_s)[0, 0]
        filling_s = np.cumsum(passes_s[0]) - passes_s[0]
        busiest_s = (filling_s + plan.microbatches * passes_s.sum(axis=0)).max()
        sending_s = (plan.microbatches if zero > 1 else 1) * reduce.total_s.sum(axis=0)[0]
        ending_s = upkeep_s[:, 0].sum() + self._update_s(plan, starts)
        return float(max(max(busiest_s, passes_s.sum()) + once_s, sending_s) + ending_s)

    @cached_property
    def _upkeep_s(self) -> FloatArray:
        """The time to clear and scale each layer's gradients, without the launches of the kernels."""
        step, traffic_s = self._step, self._step.timing.traffic_s
        return self._by_layer(
            lambda layer: traffic_s(step.upkeep_bytes * step.parameters([layer])) - traffic_s(0)
        )

    def _lost_s(self, action: Communicate, mesh: Mesh) -> float:
        return self._step.timing.contention_s(sent_bytes(action, mesh)) * self._step.options.overlap

    def _update_s(self, plan: Candidate, starts: IntArray) -> float:
        """Of the first stage."""
        own = np.add.reduceat(self._sharded(plan.mesh), starts)[:: plan.mesh.stages].sum()
        return self._step.timing.traffic_s(own * self._step.update_bytes)

    def _sharded(self, mesh: Mesh) -> FloatArray:
        """The parameters whose optimizer state a rank has."""
        dense, experts = (self._weights[kind] / mesh.size(DATA_AXES[kind].shards) for kind in (False, True))
        return dense + experts

    def least_work_s(self, layout: Choices, microbatches: int, seconds: Seconds) -> float:
        """The mean over the stages, whatever the chunks and the sharding."""
        passes = self._passes(layout["batch"], layout["recompute"], seconds)
        return float(microbatches * sum(each.sum() for each in passes) / layout["pipeline_parallel"])

    def least_block_bytes(self, layout: Choices) -> float:
        """The activations that a microbatch leaves in a block."""
        return float(self._held(layout["recompute"])[1:-1].min() * layout["batch"] * self._step.element_bytes)

    def least_bytes(self, plan: Candidate) -> float:
        """Of the first stage, which has a microbatch in flight for each stage."""
        step, zero, stages = self._step, plan.choices["zero"], plan.mesh.stages
        starts = self._starts(plan)
        whole = step.element_bytes * (zero < 3) + step.options.gradient_bytes * (zero < 2)
        sharded = step.model.optimizer_states * STATE_BYTES + step.options.gradient_bytes * (zero >= 2)
        state = whole * (self._weights[False] + self._weights[True]) + sharded * self._sharded(plan.mesh)
        in_flight = min(plan.microbatches, stages) * plan.choices["batch"] * step.element_bytes
        of_layer = state + in_flight * self._held(plan.choices["recompute"])
        return float(np.add.reduceat(of_layer, starts)[::stages].sum())

    @cached_property
    def _weights(self) -> dict[bool, FloatArray]:
        return {
            kind: self._by_layer(lambda layer, kind=kind: self._step.weights(layer, kind))  # type: ignore[misc]
            for kind in DATA_AXES
        }

    def _starts(self, plan: Candidate) -> IntArray:
        stages = plan.mesh.stages
        chunks = plan.choices["virtual_stages"] if stages > 1 else 1
        is_plain = self._step.is_of_first_release and chunks == 1 and plan.choices["zero"] not in (1, 2)
        return _first_layers(self.count, stages * chunks, not is_plain or stages > self.count - 2)

    def _by_layer(self, value_of: Callable[[Layer], float]) -> FloatArray:
        return np.array([value_of(layer) for layer in self._kinds], float)[self._kind]

    def _passes_s(self, batch: int, recompute: bool | str, seconds: Seconds) -> tuple[FloatArray, FloatArray]:
        step: Step = self._space.step(self._split | {"batch": batch, "recompute": recompute})
        passes = Passes(step)

        def time_of(actions: Any) -> float:
            return seconds_of(
                [each for each in actions if not isinstance(each, Gradient)], step.mesh, seconds
            )

        return (
            self._by_layer(lambda layer: time_of(passes.forward(layer))),
            self._by_layer(lambda layer: time_of(passes.backward(layer))),
        )

    def _of_weights(self, mesh: Mesh, opcode: str, seconds: Seconds) -> FloatArray:
        """A collective of each layer's weights."""
        total = np.zeros(self.count)
        for is_expert, weights in self._weights.items():
            shards, copies = DATA_AXES[is_expert]
            axis = copies if opcode == "all-reduce" else shards
            if mesh.size(axis) > 1 and (most := weights[1:-1].max()):
                action = Communicate("weights", opcode, axis, most * self._step.element_bytes)
                total += seconds(action, mesh) * weights / most
        return total


@cache
def _first_layers(layers: int, chunks: int, ends_count: bool) -> IntArray:
    lengths = map(len, chunks_of([None] * layers, chunks, ends_count))  # type: ignore[list-item]
    return np.array([0, *accumulate(lengths)][:-1])
