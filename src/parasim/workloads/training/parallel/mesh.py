"""The ranks as one mesh with named axes, from which every group follows.

From adjacent ranks outwards, a stage's ranks are laid out twice over:

    all weights but the experts'    tensor          shards (context first)    copies
    the experts' weights            expert_tensor   expert   expert_shards    expert_copies

The stages are the outermost axis. *Shards* split the weights or the optimizer's state, and *copies* hold the same.
`context` is the inner end of `shards` and `copies` together, since its ranks have the same weights.
"""

from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import NamedTuple

from parasim.errors import InputError
from parasim.graph.ir import Group
from parasim.workloads.training.dividing import check_divides, divisors, nearest, nearest_multiples
from parasim.workloads.training.options import ALL, TrainingOptions

TENSOR, CONTEXT, SHARDS, COPIES = "tensor", "context", "shards", "copies"
EXPERT_TENSOR, EXPERT = "expert_tensor", "expert"
EXPERT_SHARDS, EXPERT_COPIES = "expert_shards", "expert_copies"
# Along the pipeline: a rank's counterpart in the next and in the previous stage, and those in the first and last.
NEXT, PREVIOUS, ENDS = "next", "previous", "ends"


class Axis(NamedTuple):
    stride: int
    size: int


@dataclass(frozen=True)
class Mesh:
    ranks: int
    stages: int
    axes: dict[str, Axis]

    @classmethod
    def of(cls, ranks: int, options: TrainingOptions) -> "Mesh":
        tensor, context, stages = options.tensor_parallel, options.context_parallel, options.pipeline_parallel
        replica = tensor * context * stages
        if ranks % replica:
            raise _indivisible(ranks, tensor, context, stages)
        stage, sharing = ranks // stages, _sharing_ranks(ranks, options)
        expert, sharers = options.expert_parallel, sharing or stage
        place = "ranks of a stage" if sharers == stage else "ranks that share a copy of the weights"
        check_divides("expert_parallel", expert, sharers, place)
        expert_tensor = options.expert_tensor_parallel or gcd(tensor, sharers // expert)
        check_divides(
            "expert_tensor_parallel", expert_tensor, sharers // expert, f"{place} that have the same experts"
        )
        axes = {
            TENSOR: Axis(1, tensor),
            CONTEXT: Axis(tensor, context),
            EXPERT_TENSOR: Axis(1, expert_tensor),
            EXPERT: Axis(expert_tensor, expert),
        }
        for shards, copies, inner in (
            (SHARDS, COPIES, tensor),
            (EXPERT_SHARDS, EXPERT_COPIES, expert_tensor * expert),
        ):
            span = sharing or inner
            axes |= {shards: Axis(inner, span // inner), copies: Axis(span, stage // span)}
        return cls(ranks, stages, axes)

    def size(self, axis: str) -> int:
        return self.axes[axis].size

    @cached_property
    def stage_ranks(self) -> int:
        return self.ranks // self.stages

    @property
    def replicas(self) -> int:
        """Each takes samples of its own."""
        return self.stage_ranks // (self.size(TENSOR) * self.size(CONTEXT))

    def replica_of(self, rank: int) -> int:
        return rank % self.stage_ranks * self.replicas // self.stage_ranks

    def ranks_of(self, stage: int) -> range:
        return range(stage * self.stage_ranks, (stage + 1) * self.stage_ranks)

    def group(self, axis: str, rank: int) -> Group:
        """As the graph of that rank has it. The last stage's next is the first."""
        if axis in (NEXT, PREVIOUS):
            return ((rank + (self.stage_ranks if axis == NEXT else -self.stage_ranks)) % self.ranks,)
        if axis == ENDS:
            return rank % self.stage_ranks, rank % self.stage_ranks + self.ranks - self.stage_ranks
        stride, size = self.axes[axis]
        first = rank - rank // stride % size * stride
        return tuple(range(first, first + stride * size, stride))

    def groups(self, axis: str, opcode: str, stage: int) -> tuple[Group, ...]:
        """Those of all ranks of the stage, as a composite graph has them."""
        own = self.ranks_of(stage)
        if axis == ENDS:
            return tuple(zip(self.ranks_of(0), self.ranks_of(self.stages - 1), strict=True))
        if axis in (NEXT, PREVIOUS):
            peers = self.ranks_of((stage + (1 if axis == NEXT else -1)) % self.stages)
            return tuple(zip(*((own, peers) if opcode == "send" else (peers, own)), strict=True))
        stride, size = self.axes[axis]
        span = stride * size
        return tuple(
            tuple(range(first, block + span, stride))
            for block in own[::span]
            for first in range(block, block + stride)
        )


def _indivisible(ranks: int, tensor: int, context: int, stages: int) -> InputError:
    inner, replica = tensor * context, tensor * context * stages
    factors = "tensor_parallel × " + ("context_parallel × " if context > 1 else "") + "pipeline_parallel"
    remedy = f"{nearest_multiples(ranks, replica)} ranks would do"
    if ranks % inner == 0 and (others := nearest(stages, divisors(ranks // inner))):
        remedy += f", and so would a pipeline_parallel of {others}"
    return InputError(
        f"a replica takes {factors} = {replica} ranks, which does not divide the {ranks} ranks; {remedy}"
    )


def _sharing_ranks(ranks: int, options: TrainingOptions) -> int | None:
    """The adjacent ranks that hold one copy of a stage's optimizer state between them, if it is sharded."""
    if not options.zero_stage:
        return None
    stage, inner = ranks // options.pipeline_parallel, options.tensor_parallel * options.context_parallel
    if options.zero_stage < 3 or options.shards in (None, ALL):  # `shards` is of the weights alone
        return stage
    shards = int(options.shards or 1)
    check_divides("shards", shards, stage // inner, f"replicas that {ranks} ranks make")
    return inner * shards
