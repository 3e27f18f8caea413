"""Which rank does what. Ranks that share layers are adjacent; then come the replicas, and then the stages."""

from dataclasses import dataclass
from enum import Enum, auto

from parasim.errors import InputError
from parasim.graph.ir import Group
from parasim.workloads.training.options import ALL, TrainingOptions


class Among(Enum):
    """A rank's partners in a communication."""

    TENSOR = auto()  # those that share its layers
    SHARDS = auto()  # those that hold the other shards of its weights
    COPIES = auto()  # those that hold the same weights or shard
    ENDS = auto()  # its counterparts in the first and the last stage
    NEXT = auto()  # its counterpart in the next stage
    PREVIOUS = auto()


@dataclass(frozen=True)
class Layout:
    tensor: int
    shards: int
    copies: int
    stages: int

    @classmethod
    def of(cls, ranks: int, options: TrainingOptions) -> "Layout":
        tensor, stages = options.tensor_parallel, options.pipeline_parallel
        replicas, left = divmod(ranks, tensor * stages)
        if left:
            raise InputError(
                f"a replica takes tensor_parallel × pipeline_parallel = {tensor * stages} ranks, "
                f"which does not divide the {ranks} ranks"
            )
        shards = replicas if options.shards == ALL else int(options.shards)
        if replicas % shards:
            raise InputError(f"shards ({shards}) must divide the {replicas} replicas that {ranks} ranks make")
        return cls(tensor, shards, replicas // shards, stages)

    @property
    def replicas(self) -> int:
        return self.shards * self.copies

    @property
    def stage_ranks(self) -> int:
        return self.tensor * self.replicas

    @property
    def ranks(self) -> int:
        return self.stage_ranks * self.stages

    def group(self, among: Among, rank: int) -> Group:
        """As the graph of that rank has it."""
        if among in (Among.NEXT, Among.PREVIOUS):
            return (rank + self.stage_ranks if among == Among.NEXT else rank - self.stage_ranks,)
        if among == Among.ENDS:
            return rank % self.stage_ranks, rank % self.stage_ranks + self.ranks - self.stage_ranks
        stride, count = {
            Among.TENSOR: (1, self.tensor),
            Among.SHARDS: (self.tensor, self.shards),
            Among.COPIES: (self.tensor * self.shards, self.copies),
        }[among]
        first = rank - rank // stride % count * stride
        return tuple(range(first, first + stride * count, stride))

    def groups(self, among: Among) -> tuple[Group, ...]:
        """Those of all ranks, for a collective."""
        group_of: dict[int, Group] = {}
        for rank in range(self.ranks):
            if rank not in group_of:
                group = self.group(among, rank)
                group_of.update(dict.fromkeys(group, group))
        return tuple(group for rank, group in group_of.items() if rank == group[0])
