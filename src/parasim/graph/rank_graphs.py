"""A program given as one graph a rank."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from parasim.files import PathLike
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph


class RankGraphs(Mapping[int, Graph]):
    """The graph of each rank, by rank. Each is made when asked for, as all together can be very large."""

    def __init__(self, rank_ids: Iterable[int], graph_of: Callable[[int], Graph]) -> None:
        self._rank_ids = dict.fromkeys(sorted(rank_ids))
        self._graph_of = graph_of

    @classmethod
    def of(cls, graphs: Iterable[Graph]) -> "RankGraphs":
        by_rank = {graph.processor_id: graph for graph in graphs}
        return cls(by_rank, by_rank.__getitem__)

    @property
    def ranks(self) -> int:
        """How many ranks a system needs to run these graphs."""
        return max(self._rank_ids) + 1

    def write(self, directory: PathLike, ext: str = ".pb", stem: str = "graph") -> list[Path]:
        """Write `<stem>.<rank><ext>` for each rank; `ext` is `.pb` or `.textproto`."""
        paths = [Path(directory) / f"{stem}.{rank}.{ext.removeprefix('.')}" for rank in self]
        for rank, path in zip(self, paths, strict=True):
            write_graph(self[rank], path)
        return paths

    def __getitem__(self, rank: int) -> Graph:
        if rank not in self._rank_ids:
            raise KeyError(rank)
        return self._graph_of(rank)

    def __iter__(self) -> Iterator[int]:
        return iter(self._rank_ids)

    def __len__(self) -> int:
        return len(self._rank_ids)
