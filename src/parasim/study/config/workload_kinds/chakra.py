"""Chakra traces with the options of their import."""

from pathlib import Path
from typing import ClassVar, Literal

from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.study.config.sections import Count, Positive
from parasim.study.config.workload_kinds.base import Workload
from parasim.study.config.workload_kinds.graph_file import files_of
from parasim.workloads.loading import load
from parasim.workloads.processors import Processor


class Chakra(Workload):
    """Execution traces, such as trace.%d.et."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["chakra"]
    path: str
    groups: str | None = None
    """A JSON file with the ranks of each process group."""
    dimensions: list[Count] | None = None
    """The ranks along each dimension that involved_dim refers to."""
    compute: Literal["traced", "roofline"] = "traced"
    bytes_per_element: Positive | None = None
    """For traces whose sizes count elements, as STAGE's do."""
    on_all_ranks: bool = False
    """Run the trace of a single file on every rank of the system."""

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        return load(
            Path(self.path).expanduser(),
            groups=Path(self.groups).expanduser() if self.groups else None,
            dimensions=self.dimensions,
            compute=self.compute,
            bytes_per_element=self.bytes_per_element,
            ranks=ranks if self.on_all_ranks else None,
            processor=processor,
        )

    def files(self) -> list[Path]:
        return files_of(self.path) + (files_of(self.groups) if self.groups else [])

    def default_name(self) -> str:
        return self.describe(self.path, "path")
