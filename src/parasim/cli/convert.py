"""`parasim convert`."""

import click

from parasim.errors import InputError, located
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.together import Together
from parasim.graph.transform import enforce_post_order, extend_data_parallel
from parasim.io.rank_patterns import is_rank_pattern
from parasim.workloads.importers.chakra import is_trace
from parasim.workloads.loading import load
from parasim.workloads.saving import save


@click.command()
@click.argument("source")
@click.argument("target")
@click.option("--post-order", is_flag=True, help="Add dependencies so that nothing runs concurrently.")
@click.option("--ranks", type=int, help="Extend a data-parallel graph to this many ranks.")
def command(source: str, target: str, post_order: bool, ranks: int | None) -> None:
    """Write the workload in SOURCE to TARGET, a .pb or .textproto file or Chakra traces (NAME.%d.et).

    For a file a rank, put %d in both names.
    """
    convert(source, target, post_order, ranks)


def convert(source: str, target: str, post_order: bool = False, ranks: int | None = None) -> None:
    def transformed(graph: Graph) -> Graph:
        with located(source):
            graph = graph if ranks is None else extend_data_parallel(graph, ranks)
        return enforce_post_order(graph) if post_order else graph

    def whole(workload: Graph | RankGraphs) -> Graph | RankGraphs:
        if isinstance(workload, Together):
            return Together([job._replace(graph=whole(job.graph)) for job in workload.jobs])
        if isinstance(workload, Graph):
            return transformed(workload)
        return RankGraphs.of(map(transformed, workload.values()))

    workload = load(source)
    if isinstance(workload, Graph) and is_rank_pattern(target) and not is_trace(target):
        raise InputError(f"{target}: {source} is one graph; `parasim translate` writes a file a rank")
    save(whole(workload), target, may_pack=not is_rank_pattern(source))
