"""Generators of graphs."""

from parasim.workloads.grid_stencil import stencil
from parasim.workloads.single_collective import allreduce, collective
from parasim.workloads.training.generator import train
from parasim.workloads.training.models import model

__all__ = ["allreduce", "collective", "model", "stencil", "train"]
