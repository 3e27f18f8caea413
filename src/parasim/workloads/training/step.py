"""A step's options, resolved and checked against each other. All that is known of it without a graph."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from parasim.errors import InputError
from parasim.graph.facts import Memory, Pipeline, StepFacts
from parasim.workloads.processors import Processor
from parasim.workloads.training.dividing import nearest_multiples
from parasim.workloads.training.generations import GENERATIONS, Generation
from parasim.workloads.training.layers import Layer, Model, Op, Split
from parasim.workloads.training.options import FP8, SELECTIVE, TrainingOptions
from parasim.workloads.training.parallel import mesh as axes
from parasim.workloads.training.parallel.mesh import Mesh
from parasim.workloads.training.parallel.pipeline import Schedule, chunks_of
from parasim.workloads.training.timing import Kernels, Roofline
from parasim.workloads.training.transformer import Transformer

STATE_BYTES = 4
_UPKEEP_TRAFFIC = 3  # a gradient is written to clear it, and read and written to scale it


class DataAxes(NamedTuple):
    shards: str
    copies: str


# By whether the weights are those of experts.
DATA_AXES = {
    False: DataAxes(axes.SHARDS, axes.COPIES),
    True: DataAxes(axes.EXPERT_SHARDS, axes.EXPERT_COPIES),
}


class Step:
    """`generation` replaces the constants of the processor's kernels, for a fit."""

    def __init__(
        self,
        model: Model,
        ranks: int,
        processor: Processor,
        options: TrainingOptions,
        generation: Generation | None = None,
    ) -> None:
        self.processor, self.options = processor, options
        self.element_bytes = options.element_bytes or 2.0
        self.mesh = mesh = Mesh.of(ranks, options)
        self.microbatches = _microbatches(options, mesh.replicas)
        chunks = options.virtual_stages if mesh.stages > 1 else 1
        is_gpipe = options.schedule == "gpipe" and mesh.stages > 1
        self.schedule = Schedule(mesh.stages, chunks, self.microbatches, is_gpipe)

        # What the first release could build keeps its graphs: all pairs of tokens, and no loop across stages.
        self.is_of_first_release = is_of_first_release = (
            model.causal is None and processor.kernels_like is None
        )
        self.is_written_out = is_of_first_release and chunks == 1 and options.zero_stage not in (1, 2)
        if isinstance(model, Transformer) and model.causal is None:
            model = replace(model, causal=not is_of_first_release)
        self.model = model
        split = split_of(options, mesh.size(axes.EXPERT_TENSOR))
        self.chunks = self._cut(model.split(split), mesh.stages * chunks)

        self.timing = Roofline(
            processor, self.element_bytes, options.precision == FP8, options.efficiency or 1.0
        )
        if processor.kernels_like and options.efficiency is None:
            generation = generation or GENERATIONS[processor.kernels_like]
            self.timing = Kernels(processor, self.element_bytes, options.precision == FP8, 1.0, generation)

    @cached_property
    def zero(self) -> int:
        """0 also where no ranks have the same weights."""
        kinds = {op.is_expert for chunk in self.chunks for layer in chunk for op in layer.ops}
        is_sharded = any(self.mesh.size(DATA_AXES[kind].shards) > 1 for kind in kinds)
        return self.options.zero_stage if is_sharded else 0

    @property
    def samples(self) -> int:
        return self.mesh.replicas * self.microbatches * self.options.batch

    @property
    def tokens(self) -> int:
        return self.samples * self.model.tokens

    @property
    def flops(self) -> float:
        """The model's, on all ranks together: forward and backward, without recomputation."""
        return 3 * self.model.forward_flops * self.samples

    @property
    def update_bytes(self) -> float:
        """For each parameter, the update reads the gradient, rewrites the optimizer's state and writes the weight."""
        return 2 * (self.element_bytes + self.model.optimizer_states * STATE_BYTES)

    @property
    def upkeep_bytes(self) -> float:
        """For each parameter, whenever gradients are summed. The roofline leaves that out."""
        return _UPKEEP_TRAFFIC * self.options.gradient_bytes * isinstance(self.timing, Kernels)

    def parameters(self, layers: list[Layer]) -> int:
        return sum(self.weights(layer, is_expert) for layer in layers for is_expert in DATA_AXES)

    @cached_property
    def memory(self) -> Memory:
        """Of the fullest rank."""
        return max(map(self.memory_of, range(self.mesh.stages)), key=sum)

    @property
    def fits(self) -> bool:
        return self.processor.memory_gb is None or self.memory.total <= self.processor.memory_gb * 1e9

    def facts(self, steps: int = 1) -> StepFacts:
        peak = self.mesh.ranks * self.timing.peak_flops_per_s
        pipeline = Pipeline(self.mesh.stages, self.schedule.chunks, self.microbatches)
        return StepFacts(
            self.processor.name,
            steps,
            self.tokens,
            self.flops,
            peak,
            self.memory,
            self.fits,
            self.mesh.ranks,
            pipeline,
        )

    def chunks_of(self, stage: int) -> list[list[Layer]]:
        return self.chunks[stage :: self.mesh.stages]

    def tensors(self, op: Op) -> tuple[int, ...]:
        """A head that is tied to an embedding in another stage has a copy of its own."""
        return () if op.is_tied and self.mesh.stages == 1 else op.weights

    def weights(self, layer: Layer, is_expert: bool) -> int:
        return sum(sum(self.tensors(op)) for op in layer.ops if op.is_expert == is_expert)

    def sharded(self, layers: list[Layer], bytes_each: float) -> float:
        """A rank's share of so many bytes for each of the layers' parameters."""
        return sum(
            bytes_each * sum(self.weights(layer, is_expert) for layer in layers) / self.mesh.size(shards)
            for is_expert, (shards, _) in DATA_AXES.items()
        )

    def memory_of(self, stage: int) -> Memory:
        chunks, options = self.chunks_of(stage), self.options
        layers = [layer for chunk in chunks for layer in chunk]
        sizes = [self.parameters([layer]) for layer in layers]
        in_use = sum(sorted(sizes)[-2:]) * self.element_bytes  # the layer at work, and the one on its way
        gradient_bytes = options.gradient_bytes
        return Memory(
            weights=in_use if self.zero == 3 else sum(sizes) * self.element_bytes,
            gradients=self.sharded(layers, gradient_bytes) + in_use
            if self.zero > 1
            else sum(sizes) * gradient_bytes,
            optimizer=self.sharded(layers, self.model.optimizer_states * STATE_BYTES),
            activations=options.batch * self.element_bytes * self._activations(stage),
        )

    def _activations(self, stage: int) -> float:
        """Those that wait for their backward pass, and those of the one block that is being recomputed."""
        chunks, recompute = self.chunks_of(stage), self.options.recompute
        of_chunk = [sum(self.held(layer, recompute) for layer in chunk) for chunk in chunks]
        remade = max(
            self.held(layer, False) - self.held(layer, recompute) for chunk in chunks for layer in chunk
        )
        return self.schedule.most_held(stage, of_chunk) + remade

    def held(self, layer: Layer, recompute: bool | str) -> float:
        """The elements that one sample's forward pass leaves for the backward pass."""
        if recompute and layer.is_block and recompute != SELECTIVE:
            return layer.output
        ops = layer.ops
        kept = sum(op.kept for op in ops)
        if recompute and layer.is_block:
            return kept
        # A product in FP8 keeps its input as it was cast, in one byte.
        cast = sum(op.rebuilt for op, user in pairwise(ops) if op.rebuilt and self.timing.is_fp8(user))
        return kept + sum(op.rebuilt for op in ops) - cast * (1 - 1 / self.element_bytes)

    def _cut(self, layers: list[Layer], count: int) -> list[list[Layer]]:
        blocks = len(layers) - 2
        if count > (most := blocks if self.is_written_out else len(layers)):
            factors = "pipeline_parallel" + " × virtual_stages" * (self.schedule.chunks > 1)
            raise InputError(
                f"{factors} ({count}) is more than the {blocks} blocks of {self.model.name} can fill; "
                f"{most} would do"
            )
        return chunks_of(layers, count, ends_count=not self.is_written_out)


def split_of(options: TrainingOptions, expert_tensor: int) -> Split:
    return Split(
        options.tensor_parallel,
        options.context_parallel,
        options.expert_parallel,
        expert_tensor,
        options.sequence_parallel,
        options.tensor_overlap,
        options.expert_skew,
    )


def _microbatches(options: TrainingOptions, replicas: int) -> int:
    total, given, unit = options.global_batch, options.microbatches, replicas * options.batch
    if total is None:
        return given or 1
    each = f"{replicas} replicas × batch {options.batch}"
    if given and given * unit != total:
        raise InputError(
            f"global_batch is {total}, but {each} × microbatches {given} = {given * unit}: give one of the two"
        )
    if options.virtual_stages > 1 and options.pipeline_parallel > 1:
        unit *= options.pipeline_parallel
        each += f" × pipeline_parallel {options.pipeline_parallel} (for virtual_stages)"
    if total % unit:
        raise InputError(
            f"global_batch ({total}) must be a multiple of {each} = {unit}; {nearest_multiples(total, unit)} would do"
        )
    return total // (replicas * options.batch)
