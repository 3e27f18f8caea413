"""Generators of graphs."""

from parasim.workloads.grid_stencil import stencil
from parasim.workloads.single_collective import allreduce, collective

__all__ = ["allreduce", "collective", "stencil"]
