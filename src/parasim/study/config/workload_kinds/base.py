"""What a kind of workload provides."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict

from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.options import Options
from parasim.study.digests import file_digest
from parasim.workloads.processors import Processor


class Workload(Options):
    """An entry of `workloads`. Its fields are its options, and a list for a single-valued one is swept."""

    model_config = ConfigDict(validate_default=True)

    key_noun = "key"
    takes_processor: ClassVar[bool] = False

    kind: str
    name: str | None = None
    """What tables and figures call it."""

    @property
    def takes_size(self) -> bool:
        return False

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

    def own_ranks(self, processor: Processor | None) -> int | None:
        """The ranks that it has by itself, if any. They size a cluster where the study gives no `ranks`."""
        return None

    def written(self) -> dict[str, Any]:
        """The options as plain values, from which `workload_of` makes it again."""
        return self.model_dump(mode="json", exclude={"name"})

    def label(self) -> str:
        return self.name or self.default_name()

    @abstractmethod
    def default_name(self, *left_out: str) -> str: ...

    def describe(self, subject: str, *left_out: str) -> str:
        return super().describe(subject, "kind", "name", *left_out)


def keys_of(options: type[Options], *left_out: str) -> dict[str, Any]:
    """The fields of a model, for `create_model`, but for those that a study has lists of its own for."""
    return {
        name: (field.annotation, field)
        for name, field in options.model_fields.items()
        if name not in left_out
    }
