"""Reading a workload from a file of any format that ParaSim knows."""

from pathlib import Path

from parasim.errors import InputError
from parasim.files import PathLike, is_rank_pattern, read_bytes
from parasim.graph.io import GRAPH_EXTENSIONS, read_graph
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, read_rank_graphs

_FORMATS = ("a graph (.pb, .textproto)", "a graph a rank (graph.%d.pb)")


def load(path: PathLike) -> Graph | RankGraphs:
    """The workload in a file, or in a file a rank if the name holds `%d`. The name tells the format."""
    if Path(path).suffix.lower() in GRAPH_EXTENSIONS:
        return read_rank_graphs(path) if is_rank_pattern(path) else read_graph(path)
    raise _unknown_format(path)


def _unknown_format(path: PathLike) -> InputError:
    if not is_rank_pattern(path):
        read_bytes(path)  # a file that is absent or a folder is the likelier mistake
    return InputError(f"{path}: not a format that ParaSim reads. It reads: {'; '.join(_FORMATS)}")
