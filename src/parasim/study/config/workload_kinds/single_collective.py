"""Workloads around one collective, whose size is swept."""

from typing import ClassVar, Literal

from pydantic import field_validator

from parasim import workloads
from parasim.errors import InputError, unknown
from parasim.graph.ir import COLLECTIVE_OPCODES, Graph
from parasim.study.config.sections import Count, GibPerS, Time
from parasim.study.config.workload_kinds.base import Workload
from parasim.workloads.processors import Processor


class _Reducing(Workload):
    takes_size: ClassVar[bool] = True

    reduction_s: Time = 0.0
    """The time to combine two full vectors."""
    reduction_gib_per_s: GibPerS | None = None
    """Adds the vector's size over this rate to that time."""

    def reduction_time(self, size: float) -> float:
        rate = self.reduction_gib_per_s
        return self.reduction_s + (size / (rate * 2**30) if rate else 0.0)


class Allreduce(_Reducing):
    """ParaGraph's benchmark: compute, then all-reduce over all ranks."""

    kind: Literal["allreduce"]
    delay_s: Time = 1e-6
    """The compute time of each loop."""
    loops: Count = 1
    overlap: bool = False
    """Whether the all-reduce runs beside the computation."""

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph:
        assert size is not None
        return workloads.allreduce(
            ranks, size, self.delay_s, self.reduction_time(size), self.loops, self.overlap
        )


class Collective(_Reducing):
    """One collective and nothing else."""

    kind: Literal["collective"]
    opcode: str
    group_size: Count | None = None
    """Run it in groups of this many consecutive ranks, not over all of them."""

    @field_validator("opcode")
    @classmethod
    def _is_collective(cls, opcode: str) -> str:
        if opcode.lower() not in COLLECTIVE_OPCODES:
            raise unknown("collective", opcode, sorted(COLLECTIVE_OPCODES))
        return opcode.lower()

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph:
        assert size is not None
        members = self.group_size or ranks
        if ranks % members:
            raise InputError(f"group_size {members} does not divide the system's {ranks} ranks")
        groups = [range(first, first + members) for first in range(0, ranks, members)]
        return workloads.collective(self.opcode, groups, size, self.reduction_time(size))

    def default_name(self) -> str:
        return self.describe(self.opcode, "opcode")
