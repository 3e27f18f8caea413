"""Generators of graphs."""

from parasim.workloads.single_collective import allreduce, collective

__all__ = ["allreduce", "collective"]
