"""A workload from a file."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import model_validator

from parasim.errors import InputError, warn
from parasim.graph.io import GRAPH_EXTENSIONS
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.summary import summarize
from parasim.io.files import read_bytes
from parasim.io.rank_patterns import is_rank_pattern, rank_files
from parasim.study.config import hlo_examples
from parasim.study.config.sections import Count, NonNegative, Time, one_or_many
from parasim.study.config.workload_kinds.base import Workload
from parasim.study.digests import file_digest
from parasim.workloads.importers.hlo.detect import is_hlo, is_profile
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.loading import load
from parasim.workloads.processors import Processor


def files_of(name: str) -> list[Path]:
    path = _local(name)
    return list(rank_files(path).values()) if is_rank_pattern(path) else [path]


class GraphFile(Workload):
    """Any file that `parasim.load` reads. The options are those of HLO and profiles (docs/hlo.md)."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["file"]
    path: str
    """From the folder in which the workflow runs, or `hlo-examples:NAME`. `%d` stands for the rank."""
    ranks: Count | None = None
    """By default a data-parallel program is scaled to each system."""
    reduction_traffic: NonNegative | None = None
    trip_counts: dict[str, int] | None = None
    op_seconds: dict[str, Time] | None = None
    branch_probabilities: dict[str, list[NonNegative]] | None = None
    loops: str | None = None
    profile: str | None = None
    compute: str | None = None
    unprofiled: str | None = None
    recipe: str | None = None
    keep_occurrences: Annotated[list[Count], one_or_many(int)] | None = None
    step_occurrences: Count | None = None

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        path, options = _local(self.path), self._options()
        if options and path.suffix.lower() in GRAPH_EXTENSIONS:
            raise InputError(f"{path}: only HLO and profiles take options such as {', '.join(options)}")
        module = "an HLO module" + " with a profile" * bool(self.profile)
        ImportOptions.of("a profile" if is_profile(path) else module, options)
        return self

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        for example in filter(None, map(_examples().get, self.files())):
            example.check(read_bytes(example.local), f"{example.local} (a study's run fetches it again)")
        path, options = _local(self.path), self._options()
        if path.suffix.lower() in GRAPH_EXTENSIONS:
            return load(path)  # a graph holds its times already
        if not self._is_xla():
            return load(path, processor=processor, **options)
        if processor and self.compute is None and (self.profile or is_profile(path)):
            warn(
                f"{self.label()} keeps its traced compute times on every processor. "
                "Give it `compute: roofline` to model them, or `compute: traced` to say that this is meant"
            )
        try:
            return load(path, processor=processor, **{"ranks": ranks} | options)
        except InputError:
            # If anything but the scaling is at fault, this fails too.
            graph = load(path, processor=processor, **options)
        if graph.ranks < ranks:
            warn(
                f"{self.label()} is not data parallel, so it keeps its {graph.ranks} ranks on larger systems"
            )
        return graph

    def facts(self, graph: Graph | RankGraphs, processor: Processor | None) -> dict[str, Any]:
        if not self._is_xla():
            return {}
        summary = summarize(graph)
        is_fixed = isinstance(graph, Graph) and "conditional" not in summary["opcodes"]
        facts = {"program_compute_s": summary["compute_s"]} if is_fixed else {}
        if is_profile(path := _local(self.path)):
            from parasim.workloads.importers.hlo.profile_step import profile_step

            step = profile_step(path, processor=processor, **self._options() | {"ranks": graph.ranks})
            facts |= {
                "trace": path.name,
                "traced_ranks": step.devices.count,
                "traced_compute_s": step.traced_compute_s,
                "traced_communication_s": step.traced_communication_s,
                "roofline_compute_s": step.roofline_compute_s,
            }
        return facts

    def files(self) -> list[Path]:
        return [path for name in (self.path, self.profile) if name is not None for path in files_of(name)]

    def fingerprint(self) -> list[str]:
        known = _examples()  # before they are fetched
        return [known[path].sha256 if path in known else file_digest(path) for path in self.files()]

    def default_name(self) -> str:
        return self.describe(self.path, "path")

    def _is_xla(self) -> bool:
        path = _local(self.path)
        return path.suffix.lower() not in GRAPH_EXTENSIONS and (is_profile(path) or is_hlo(path))

    def _options(self) -> dict[str, Any]:
        options = self.model_dump(exclude_none=True, exclude={"kind", "name", "path"})
        return options | ({"profile": _local(self.profile)} if self.profile else {})


def _local(path: str) -> Path:
    example = hlo_examples.named_by(path)
    return example.local if example else Path(path).expanduser()


def _examples() -> dict[Path, hlo_examples.Example]:
    return {example.local: example for example in hlo_examples.examples().values()}
