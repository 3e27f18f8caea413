"""A workload from a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import create_model, model_serializer, model_validator

from parasim.errors import InputError, warn
from parasim.graph.io import GRAPH_EXTENSIONS
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.summary import summarise
from parasim.io.files import read_bytes
from parasim.io.rank_patterns import is_rank_pattern, rank_files
from parasim.study.config import hlo_examples
from parasim.study.config.workload_kinds.base import Workload, keys_of
from parasim.study.digests import file_digest
from parasim.workloads.importers.hlo.detect import is_hlo, is_profile
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.loading import load
from parasim.workloads.processors import Processor

if TYPE_CHECKING:
    _WithOptions = Workload
else:
    _WithOptions = create_model("_WithOptions", __base__=Workload, **keys_of(ImportOptions, "processor"))


def files_of(name: str) -> list[Path]:
    path = _local(name)
    return list(rank_files(path).values()) if is_rank_pattern(path) else [path]


class GraphFile(_WithOptions):
    """Any file that `parasim.load` reads. The options are those of HLO and profiles (docs/hlo.md)."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["file"]
    path: str
    """From the folder in which the workflow runs, or `hlo-examples:NAME`. `%d` stands for the rank."""

    @model_serializer(mode="wrap")
    def _as_given(self, dump: Any) -> dict[str, Any]:
        """An option that is given must apply to the file, even at its default."""
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        path, options = _local(self.path), self._options()
        if options and path.suffix.lower() in GRAPH_EXTENSIONS:
            raise InputError(f"{path}: only HLO and profiles take options such as {', '.join(options)}")
        ImportOptions.of(options, is_profile(path))
        return self

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        for example in filter(None, map(_examples().get, self.files())):
            example.check(read_bytes(example.local), f"{example.local} (a study's run fetches it again)")
        path, options = _local(self.path), self._options()
        if path.suffix.lower() in GRAPH_EXTENSIONS:
            return load(path)  # a graph holds its times already
        if not self._is_xla():
            return load(path, processor=processor, **options)
        if processor and "compute" not in options and ("profile" in options or is_profile(path)):
            warn(
                f"{self.label()} keeps its traced compute times on every processor. "
                "Give it `compute: roofline` to model them, or `compute: traced` to say that this is meant"
            )
        try:
            return load(path, processor=processor, **{"ranks": ranks} | options)
        except InputError:
            # If anything but the scaling is the cause, this fails too.
            graph = load(path, processor=processor, **options)
        if graph.ranks < ranks:
            warn(
                f"{self.label()} is not data parallel, so it keeps its {graph.ranks} ranks on larger systems"
            )
        return graph

    def facts(self, graph: Graph | RankGraphs, processor: Processor | None) -> dict[str, Any]:
        if not self._is_xla():
            return {}
        summary = summarise(graph)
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

    def own_ranks(self, processor: Processor | None) -> int | None:
        path, options = _local(self.path), self._options()
        if "ranks" in options or any(map(_examples().get, self.files())):  # those may not be fetched yet
            return options.get("ranks")
        is_graph = path.suffix.lower() in GRAPH_EXTENSIONS
        return (load(path) if is_graph else load(path, processor=processor, **options)).ranks

    def files(self) -> list[Path]:
        return [path for name in (self.path, dict(self)["profile"]) if name for path in files_of(name)]

    def fingerprint(self) -> list[str]:
        known = _examples()  # before they are fetched
        return [known[path].sha256 if path in known else file_digest(path) for path in self.files()]

    def default_name(self, *left_out: str) -> str:
        return self.describe(self.path, "path", *left_out)

    def describe(self, subject: str, *left_out: str) -> str:
        """With each option that is given, even at its default."""
        options = self.model_dump(mode="json", exclude={"kind", "name", *left_out})
        return " ".join([subject, *(f"{key}={value}" for key, value in options.items())])

    def _is_xla(self) -> bool:
        path = _local(self.path)
        return path.suffix.lower() not in GRAPH_EXTENSIONS and (is_profile(path) or is_hlo(path))

    def _given(self) -> dict[str, Any]:
        return self.model_dump(include=set(ImportOptions.model_fields))

    def _options(self) -> dict[str, Any]:
        return {key: _local(value) if key == "profile" else value for key, value in self._given().items()}


def _local(path: str) -> Path:
    example = hlo_examples.named_by(path)
    return example.local if example else Path(path).expanduser()


def _examples() -> dict[Path, hlo_examples.Example]:
    return {example.local: example for example in hlo_examples.examples().values()}
