"""The options of `parasim.load` for a trace."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from parasim.errors import InputError
from parasim.options import Count, Flag, Options, Positive, Ranks, listed, one_of, path_text, read_by
from parasim.workloads.processors import AnyProcessor


def _groups(source: Any) -> str | dict[str, Any]:
    if isinstance(source, Mapping):
        return {str(name): ranks for name, ranks in source.items()}
    return path_text(source)


_Groups = Annotated[str | dict[str, Any], read_by(_groups, str | dict[str, list[int]])]
_Widths = Annotated[list[Count], read_by(listed, list[int] | int | str)]


class TraceOptions(Options):
    """docs/chakra.md describes each."""

    key_noun = "option for a Chakra trace:"

    processor: AnyProcessor | None = None
    """The roofline for nodes that have no duration."""
    ranks: Ranks | None = None
    """Run the trace of a single file on this many ranks."""
    groups: Annotated[_Groups | None, Flag("JSON")] = None
    """For Chakra: a JSON file with the ranks of each process group."""
    dimensions: Annotated[_Widths | None, Flag("N,N,...")] = None
    """For Chakra: the ranks along each dimension that involved_dim refers to."""
    compute: Annotated[str, one_of("traced", "roofline")] = "traced"
    """The recorded times, or the processor's roofline."""
    bytes_per_element: Positive | None = None
    """For Chakra traces whose sizes count elements, as STAGE's do: 2 for bf16."""

    def in_bytes(self, size: float) -> float:
        return size * (self.bytes_per_element or 1.0)

    def check_dimensions(self, ranks: int) -> None:
        if self.dimensions and math.prod(self.dimensions) != ranks:
            raise InputError(f"dimensions {self.dimensions} do not multiply to the trace's {ranks} ranks")
