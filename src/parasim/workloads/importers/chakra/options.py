"""The options of `parasim.load` for a trace."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.io.units import non_negative, whole_number
from parasim.workloads.importers.chakra.groups import Groups, read_groups
from parasim.workloads.processors import Processor, find_processor

_NAMES = ("groups", "dimensions", "ranks", "processor", "compute", "bytes_per_element")
_COMPUTE = ("traced", "roofline")


@dataclass(frozen=True)
class TraceOptions:
    groups: Groups
    dimensions: tuple[int, ...] | None
    ranks: int | None
    processor: Processor | None
    prefers_roofline: bool
    bytes_per_element: float

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "TraceOptions":
        """None stands for the default."""
        given = {name: value for name, value in options.items() if value is not None}
        if others := given.keys() - set(_NAMES):
            raise unknown("option for a Chakra trace:", min(others), _NAMES)
        if (compute := str(given.get("compute", _COMPUTE[0])).lower()) not in _COMPUTE:
            raise unknown("compute", compute, _COMPUTE)
        ranks = whole_number("ranks", given["ranks"]) if "ranks" in given else None
        limits.check_limit("ranks", ranks or 0, limits.MAX_RANKS)
        widths = given.get("dimensions", [])
        widths = widths if isinstance(widths, list | tuple) else [widths]
        if not (bytes_per_element := non_negative("bytes_per_element", given.get("bytes_per_element", 1))):
            raise InputError("bytes_per_element must be more than 0, such as 2 for bf16")
        return cls(
            groups=read_groups(given.get("groups", {})),
            dimensions=tuple(whole_number("each of dimensions", width) for width in widths) or None,
            ranks=ranks,
            processor=find_processor(given["processor"]) if "processor" in given else None,
            prefers_roofline=compute == "roofline",
            bytes_per_element=bytes_per_element,
        )

    def check_dimensions(self, ranks: int) -> None:
        if self.dimensions and math.prod(self.dimensions) != ranks:
            raise InputError(
                f"dimensions {list(self.dimensions)} do not multiply to the trace's {ranks} ranks"
            )
