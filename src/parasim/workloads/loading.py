"""Reading a workload from a file of any format that ParaSim knows."""

from pathlib import Path
from typing import Any

from parasim.errors import InputError, located
from parasim.graph.io import GRAPH_EXTENSIONS, read_graph
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, read_rank_graphs, unpack, validate_graph_or_packed
from parasim.graph.together import JOB_OPCODE
from parasim.io.files import PathLike, check_path, read_bytes
from parasim.io.rank_patterns import is_rank_pattern
from parasim.workloads.importers.chakra import is_trace
from parasim.workloads.importers.hlo.detect import is_hlo, is_profile

_FORMATS = (
    "a graph (.pb, .textproto)",
    "a graph a rank (graph.%d.pb)",
    "XLA's HLO as text",
    "an HLO profile (.csv)",
    "Chakra traces (trace.%d.et, or one .et or .et.gz)",
)


def load(path: PathLike, **options: Any) -> Graph | RankGraphs:
    """Read a workload from a file, and give its graph.

    - `path`: a ParaGraph graph (`.pb` or `.textproto`), XLA's HLO as text, an HLO profile (`.csv`) or a Chakra trace
      (`.et`). With `%d` in it, there is a file for each rank.
    - `options`: for HLO and profiles, the `processor` that times the computation, `ranks`, and the others of
      docs/hlo.md. For traces, those of docs/chakra.md.
    """
    return load_with_details(path, **options)[0]


def load_with_details(path: PathLike, **options: Any) -> tuple[Graph | RankGraphs, dict[str, Any]]:
    """The workload, and what its format tells beyond the graph."""
    check_path("the workload", path)
    if Path(path).suffix.lower() in GRAPH_EXTENSIONS:
        _refuse_options(path, options)
        return read_rank_graphs(path) if is_rank_pattern(path) else _read_one_file(path), {}
    if is_trace(path):
        from parasim.workloads.importers.chakra.importer import import_traces

        return import_traces(path, **options), {}
    if is_profile(path) or is_hlo(path):
        from parasim.workloads.importers.hlo.summary import import_with_details

        return import_with_details(path, **options)
    raise _unknown_format(path)


def _read_one_file(path: PathLike) -> Graph | RankGraphs:
    """It holds a graph, the graphs of all ranks, or several jobs."""
    graph = read_graph(path, check=lambda _: None)
    with located(path):
        if all(each.opcode == JOB_OPCODE for each in graph.entry.instructions):
            from parasim.workloads.jobs import unpack_jobs

            return unpack_jobs(graph)
        validate_graph_or_packed(graph)
    return unpack(graph) or graph


def _refuse_options(path: PathLike, options: dict[str, Any]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(
            f"{path}: only HLO, profiles and Chakra traces take options such as {', '.join(given)}"
        )


def _unknown_format(path: PathLike) -> InputError:
    if not is_rank_pattern(path):
        read_bytes(path)  # a file that is absent or a folder is the likelier mistake
    return InputError(f"{path}: not a format that ParaSim reads. It reads: {'; '.join(_FORMATS)}")
