"""The 27-point stencil, as a ParaGraph graph or as SuperSim's own application."""

import json
import math
import re
from typing import Literal, Self

from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.study.config.sections import Count, Size, Time
from parasim.study.config.workload_kinds.base import Workload
from parasim.workloads.generators.grid_stencil import stencil, stencil_halo
from parasim.workloads.generators.native_stencil import native_stencil
from parasim.workloads.processors import Processor


class Stencil(Workload):
    """Iterations of compute, an exchange with up to 26 neighbours, and an all-reduce."""

    kind: Literal["stencil"]
    model: Literal["paragraph", "native"] = "paragraph"
    """`native` is SuperSim's application: sends in random order, then a dissemination without reduction."""
    grid: list[Count] | None = None
    """One to three widths. By default, as near a cube as the system's rank count allows."""
    iterations: Count = 1
    compute_s: Time = 1e-6
    face_size: Size = 800.0
    edge_size: Size = 80.0
    corner_size: Size = 8.0
    allreduce_size: Size = 8.0
    reduction_s: Time = 0.0

    @classmethod
    def from_label(cls, label: str) -> Self | None:
        """The stencil that a table calls so, unless it has a name of its own."""
        kind, *options = re.split(r" (?=\w+=)", label)
        texts = dict(option.split("=", 1) for option in options)
        try:
            values = {key: text if key == "model" else json.loads(text) for key, text in texts.items()}
            return cls.model_validate({"kind": kind, **values})
        except ValueError:
            return None

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph:
        grid, halo = self.grid or _nearest_cube(ranks), (self.face_size, self.edge_size, self.corner_size)
        if self.model == "paragraph":
            return stencil(
                grid, self.iterations, self.compute_s, *halo, self.allreduce_size, self.reduction_s
            )
        if self.reduction_s:
            raise InputError("the native stencil has no reduction, so its reduction_s must be 0")
        return native_stencil(
            stencil_halo(grid, *halo, bytes_per_flit=1),  # in bytes, which the system rounds up to its flits
            bytes_per_flit=1,
            iterations=self.iterations,
            compute_s=self.compute_s,
            collective_flits=math.ceil(self.allreduce_size),
            send_order="random",
        )


def _nearest_cube(ranks: int) -> list[int]:
    divisors = [width for width in range(1, ranks + 1) if ranks % width == 0]
    grids = ([ranks // (y * z), y, z] for z in divisors for y in divisors if ranks % (y * z) == 0)
    return sorted(min(grids, key=sum), reverse=True)
