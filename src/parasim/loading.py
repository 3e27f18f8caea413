"""Reading a workload from a file of any format that ParaSim knows."""

from parasim.files import PathLike
from parasim.graph.io import read_graph
from parasim.graph.ir import Graph


def load(path: PathLike) -> Graph:
    """The graph in a `.pb` or `.textproto` file."""
    return read_graph(path)
