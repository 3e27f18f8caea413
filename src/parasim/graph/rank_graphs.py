"""A program given as one graph a rank."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from parasim.errors import InputError, located, unknown, warn
from parasim.graph.facts import StepFacts
from parasim.graph.io import GRAPH_EXTENSIONS, read_graph, write_graph
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.summary import graph_overview, summarise
from parasim.graph.validate import validate
from parasim.io.files import PathLike, check_path
from parasim.io.overview import as_html
from parasim.io.progress import progress_bar
from parasim.io.rank_patterns import rank_files, rank_path

# Holds one rank's graph in a file of all ranks. It is no opcode of ParaGraph's, so other readers refuse the file.
_PACKED_OPCODE = "rank-graph-v1"


class RankClass(NamedTuple):
    """Ranks that run the same instructions. `graph` is composite, with the groups that these ranks are in."""

    ranks: range
    graph: Graph


class RankGraphs(Mapping[int, Graph]):
    """The graph of each rank, by rank. Each is made when asked for, as all together can be very large.

    `classes`, if there are any, say the same as the ranks' graphs, once for each class.
    """

    def __init__(
        self,
        rank_ids: Iterable[int],
        graph_of: Callable[[int], Graph],
        classes: Sequence[RankClass] = (),
        facts: StepFacts | None = None,
    ) -> None:
        self.classes, self.facts = classes, facts
        self._rank_ids = dict.fromkeys(sorted(rank_ids))
        self._graph_of = graph_of

    @classmethod
    def of(cls, graphs: Iterable[Graph]) -> "RankGraphs":
        by_rank = {graph.processor_id: graph for graph in graphs}
        facts = {graph.facts for graph in by_rank.values()}
        return cls(by_rank, by_rank.__getitem__, facts=facts.pop() if len(facts) == 1 else None)

    @property
    def ranks(self) -> int:
        """How many ranks a system needs to run these graphs."""
        return max(self._rank_ids) + 1

    def write(
        self, directory: PathLike, ext: str = ".pb", stem: str = "graph", progress: bool = False
    ) -> list[Path]:
        """Write `<stem>.<rank><ext>` for each rank; `ext` is `.pb` or `.textproto`."""
        if not isinstance(directory, str) or directory:  # "" is the current one
            check_path("directory", directory)
        check_path("stem", stem)
        extension = f".{str(ext).removeprefix('.')}"
        if extension.lower() not in GRAPH_EXTENSIONS:
            raise unknown("ext", ext, GRAPH_EXTENSIONS)
        pattern = Path(directory) / f"{stem}.%d{extension}"
        return self.write_each(pattern, write_graph, progress)

    def write_each(
        self, pattern: PathLike, write: Callable[[Graph, Path], None], progress: bool = False
    ) -> list[Path]:
        """Write a file for each rank. `%d` in the pattern stands for the rank."""
        paths = [rank_path(pattern, rank) for rank in self]
        for rank, path in zip(progress_bar("writing", self, shown=progress), paths, strict=True):
            write(self[rank], path)
        if stale := set(rank_files(pattern).values()) - set(paths):
            warn(
                f"{len(stale)} older files, such as {min(stale)}, also fit {pattern}: delete them before reading it"
            )
        return paths

    def __getitem__(self, rank: int) -> Graph:
        if rank not in self._rank_ids:
            raise KeyError(rank)
        graph = self._graph_of(rank)
        return replace(graph, facts=self.facts) if self.facts else graph

    def __iter__(self) -> Iterator[int]:
        return iter(self._rank_ids)

    def __len__(self) -> int:
        return len(self._rank_ids)

    def __repr__(self) -> str:
        return f"<Graphs of {len(self)} ranks>"

    def _repr_html_(self) -> str:
        """Only the first rank's graph is made."""
        summary = summarise(self[next(iter(self))]) | {"ranks": len(self)}
        return as_html("A graph for each rank", graph_overview(summary))


def read_rank_graphs(pattern: PathLike) -> RankGraphs:
    """The graphs in the files that fit a pattern such as `graph.%d.pb`."""
    paths = rank_files(pattern)
    graphs = []
    for rank, path in paths.items():
        graph = read_graph(path)
        if graph.processor_id != rank:
            whose = "all ranks" if graph.is_composite else f"rank {graph.processor_id}"
            raise InputError(f"{path}: this is the graph of {whose}, not that of rank {rank}")
        if missing := _peers_outside(graph, paths.keys()):
            raise InputError(
                f"{path}: it communicates with rank {missing[0]}, "
                f"but there is no {rank_path(pattern, missing[0])}"
            )
        graphs.append(graph)
    return RankGraphs.of(graphs)


def pack(graphs: RankGraphs) -> Graph:
    """All ranks' graphs, for one file."""
    holders = [
        Instruction(graph.name, _PACKED_OPCODE, rank + 1, subroutines=(graph.entry,))
        for rank, graph in graphs.items()
    ]
    return Graph("a graph a rank", Subroutine("ranks", holders[-1].id, holders), facts=graphs.facts)


def unpack(graph: Graph) -> RankGraphs | None:
    holders = graph.entry.instructions
    if all(each.opcode == _PACKED_OPCODE and len(each.subroutines) == 1 and each.id > 0 for each in holders):
        return RankGraphs.of(
            Graph(each.name, each.subroutines[0], each.id - 1, graph.facts) for each in holders
        )
    return None


def check_graph(graph: object) -> None:
    """For an argument that a user gives."""
    if isinstance(graph, Graph):
        validate(graph)
    elif not isinstance(graph, RankGraphs):
        raise InputError(f"expected a graph from parasim.load or parasim.workloads, not {graph!r:.60}")


def validate_graph_or_packed(graph: Graph) -> None:
    graphs = unpack(graph)
    if not graphs:
        validate(graph)
        return
    if len(graphs) < len(graph.entry.instructions):
        raise InputError("it holds two graphs of one rank")
    for rank, own in graphs.items():
        with located(f"rank {rank}"):
            validate(own)
            if missing := _peers_outside(own, graphs.keys()):
                raise InputError(f"it communicates with rank {missing[0]}, whose graph is not in the file")


def _peers_outside(graph: Graph, ranks: Collection[int]) -> list[int]:
    peers = {peer for each in graph.entry.walk() for group in each.groups for peer in group}
    return sorted(peer for peer in peers if peer not in ranks)
