"""What `parasim.workloads` offers, by its module under that package."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from parasim.workloads.generators.base import Generator

# Each is a function, a command of `parasim generate`, and a kind of workload in a study.
GENERATORS = {
    "allreduce": "generators.single_collective:Allreduce",
    "collective": "generators.single_collective:Collective",
    "stencil": "generators.grid_stencil:Stencil",
    "transfers": "generators.transfers:Transfers",
    "traffic": "blast.generator:Traffic",
    "train": "training.generator:Training",
}
FUNCTIONS = {"model": "training.models", "together": "jobs"}  # plain functions


def generator(name: str) -> "type[Generator]":
    return resolve_name(f"parasim.workloads.{GENERATORS[name]}")
