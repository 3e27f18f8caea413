"""Generators of graphs."""

from parasim.workloads.generators.grid_stencil import stencil
from parasim.workloads.generators.single_collective import allreduce, collective
from parasim.workloads.training.generator import train
from parasim.workloads.training.models import model

__all__ = ["allreduce", "collective", "model", "stencil", "train"]
