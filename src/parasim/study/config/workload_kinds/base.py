"""What a kind of workload provides."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.study.config.sections import Section
from parasim.study.digests import file_digest
from parasim.workloads.processors import Processor


class Workload(Section):
    """An entry of `workloads`. Its fields are its options, and a list for a single-valued one is swept."""

    takes_size: ClassVar[bool] = False
    takes_processor: ClassVar[bool] = False

    kind: str
    name: str | None = None
    """What tables and figures call it."""

    @abstractmethod
    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        """The graph for a system of `ranks`. `size` and `processor` are None unless the kind takes them."""

    def facts(self, graph: Graph | RankGraphs, processor: Processor | None) -> dict[str, Any]:
        """Further columns of results.csv for the `graph` that was built, if the kind takes no size."""
        return {}

    def files(self) -> list[Path]:
        """The files that `build` reads. The workflow makes those that one of its rules can make."""
        return []

    def fingerprint(self) -> list[str]:
        """What changes when the content of those files does."""
        return [file_digest(path) for path in self.files()]

    def label(self) -> str:
        return self.name or self.default_name()

    def default_name(self) -> str:
        return self.describe(self.kind)

    def describe(self, subject: str, *left_out: str) -> str:
        """`subject`, then the options that differ from their defaults."""
        options = self.model_dump(mode="json", exclude_defaults=True, exclude={"kind", "name", *left_out})
        return " ".join([subject, *(f"{key}={value}" for key, value in options.items())])
