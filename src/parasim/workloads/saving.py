"""Writing a workload in the format that its file's name asks for."""

from parasim.errors import InputError
from parasim.graph.individualise import individualise
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, pack
from parasim.graph.together import Together
from parasim.io.files import PathLike
from parasim.io.rank_patterns import is_rank_pattern
from parasim.workloads.importers.chakra import is_trace


def save(workload: Graph | RankGraphs, path: PathLike, may_pack: bool = False) -> None:
    """As a graph or as Chakra traces. With `%d` in the name, a file for each rank.

    `may_pack` lets the graphs of several ranks share one file, which only ParaSim reads.
    """
    if is_trace(path):
        from parasim.workloads.importers.chakra.exporter import export_traces

        if not is_rank_pattern(path):
            raise InputError(f"{path}: Chakra has a file a rank, so this name needs %d, as in trace.%d.et")
        export_traces(_by_rank(workload), path)
    elif is_rank_pattern(path):
        _by_rank(workload).write_each(path, write_graph)
    elif isinstance(workload, Graph):
        write_graph(workload, path)
    elif isinstance(workload, Together):
        write_graph(workload.packed(), path)
    elif may_pack:
        write_graph(pack(workload), path)
    else:
        raise InputError(
            f"{path}: the workload is a graph a rank, so this name needs %d too, as in graph.%d.pb"
        )


def _by_rank(workload: Graph | RankGraphs) -> RankGraphs:
    if not isinstance(workload, Graph):
        return workload
    if not workload.is_composite:
        return RankGraphs.of([workload])
    return RankGraphs(range(workload.ranks), lambda rank: individualise(workload, rank), facts=workload.facts)
