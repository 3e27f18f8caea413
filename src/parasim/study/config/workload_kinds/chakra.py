"""Chakra traces with the options of their import."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import create_model

from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.study.config.workload_kinds.base import Workload, keys_of
from parasim.study.config.workload_kinds.graph_file import files_of
from parasim.workloads.importers.chakra.options import TraceOptions
from parasim.workloads.loading import load
from parasim.workloads.processors import Processor

if TYPE_CHECKING:
    _WithOptions = Workload
else:
    _WithOptions = create_model("_WithOptions", __base__=Workload, **keys_of(TraceOptions, "processor"))


class Chakra(_WithOptions):
    """Execution traces, such as trace.%d.et."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["chakra"]
    path: str
    """From the folder in which the workflow runs. `%d` stands for the rank."""
    on_all_ranks: bool = False
    """Run the trace of a single file on every rank of the system."""

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        options = self._options()
        if self.on_all_ranks:
            if options["ranks"]:
                raise InputError("give either ranks or on_all_ranks, not both")
            options["ranks"] = ranks
        if isinstance(options["groups"], str):
            options["groups"] = Path(options["groups"]).expanduser()
        return load(Path(self.path).expanduser(), processor=processor, **options)

    def own_ranks(self, processor: Processor | None) -> int | None:
        return None if self.on_all_ranks else self.build(1, None, processor).ranks

    def files(self) -> list[Path]:
        names = (self.path, self._options()["groups"])
        return [path for name in names if isinstance(name, str) for path in files_of(name)]

    def default_name(self, *left_out: str) -> str:
        return self.describe(self.path, "path", *left_out)

    def _options(self) -> dict[str, Any]:
        return self.model_dump(include=set(TraceOptions.model_fields))
