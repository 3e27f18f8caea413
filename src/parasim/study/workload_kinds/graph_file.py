"""A workload from a file."""

from pathlib import Path
from typing import ClassVar, Literal

from parasim.files import is_rank_pattern, rank_files
from parasim.graph.io import GRAPH_EXTENSIONS
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.loading import load
from parasim.study.workload_kinds.base import Workload
from parasim.workloads.processors import Processor


def files_of(name: str) -> list[Path]:
    path = Path(name).expanduser()
    return list(rank_files(path).values()) if is_rank_pattern(path) else [path]


class GraphFile(Workload):
    """Any file that `parasim.load` reads."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["file"]
    path: str
    """From the folder in which the workflow runs. `%d` stands for the rank."""

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        path = Path(self.path).expanduser()
        is_costed = path.suffix.lower() in GRAPH_EXTENSIONS  # a graph holds its times already
        return load(path) if is_costed or processor is None else load(path, processor=processor)

    def files(self) -> list[Path]:
        return files_of(self.path)

    def default_name(self) -> str:
        return self.describe(self.path, "path")
