"""Pictures of graphs: an outline decides what to show, a layout places it, and matplotlib draws it."""

from pathlib import Path

from parasim.errors import InputError, located, unknown
from parasim.graph.ir import Graph
from parasim.graph.picture.dot import format_dot
from parasim.graph.picture.outline import outline
from parasim.io.files import PathLike, write_file

EXTENSIONS = (".png", ".svg", ".pdf", ".dot")
DEFAULT_BOXES = 60
MAX_BOXES = 2_000


def render(graph: Graph, path: PathLike, max_boxes: int = DEFAULT_BOXES, inside: str | None = None) -> None:
    """Draw the graph, or the instruction whose name or id is `inside`, in at most `max_boxes` boxes."""
    extension = Path(path).suffix.lower()
    if extension not in EXTENSIONS:
        with located(path):
            raise unknown("kind of picture", extension, EXTENSIONS)
    if not 1 <= max_boxes <= MAX_BOXES:
        raise InputError(f"a picture holds from 1 to {MAX_BOXES:,} boxes, not {max_boxes:,}")
    top = outline(graph, max_boxes, inside)
    if extension == ".dot":
        write_file(path, format_dot(top))
    else:
        from parasim.graph.picture.drawing import draw  # matplotlib takes a while to load

        draw(top, path)
