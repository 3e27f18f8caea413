"""UCC's scatter-reduce-allgather (SRA) k-nomial all-reduce, with its pipelining."""

import math
import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, PlainValidator

from parasim import limits
from parasim.collectives.algorithms.knomial import Knomial, extra_count
from parasim.collectives.algorithms.options import Count, Pieces, Radix, Size, lower_case
from parasim.collectives.schedule import Schedule
from parasim.collectives.steps import After, entries_of
from parasim.errors import InputError

_MAX_DEPTH = 4  # UCC's limit
_OrderName = Literal["parallel", "ordered", "sequential"]
_UCC_ITEM = re.compile(r"(thresh|fragsize)=(?:(\d+)([kmgt]?)b?|inf)|(nfrags|pdepth)=(\d+)")
_FIELD_OF = {
    "thresh": "threshold_bytes",
    "fragsize": "fragment_bytes",
    "nfrags": "min_fragments",
    "pdepth": "depth",
}

Order = Annotated[_OrderName, BeforeValidator(lower_case)]


@dataclass(frozen=True)
class Pipeline:
    threshold_bytes: float = math.inf
    fragment_bytes: float = math.inf
    min_fragments: int = 2
    depth: int = 2
    order: str = "sequential"

    def __post_init__(self) -> None:
        if not (self.fragment_bytes > 0 and self.min_fragments >= 1 and 1 <= self.depth <= _MAX_DEPTH):
            raise InputError(f"fragsize and nfrags must be above 0, and pdepth from 1 to {_MAX_DEPTH}")

    def fragments(self, size: float) -> int:
        if size <= self.threshold_bytes:
            return 1
        count = max(size / self.fragment_bytes, self.min_fragments)
        limits.check_limit(f"fragments of {size:g} bytes", count, limits.MAX_CHUNKS)
        return math.ceil(count)


def _ucc_pipeline(text: Any) -> Pipeline:
    """From the value of UCC_TL_UCP_ALLREDUCE_SRA_KN_PIPELINE, where k, m and g are powers of two."""
    fields: dict[str, Any] = {}
    if lower_case(text) in ("n", "auto"):  # `auto` splits no host buffer
        return Pipeline()
    for item in str(text).lower().replace(" ", "").split(":"):
        if item in get_args(_OrderName):
            fields["order"] = item
        elif len(item) > 30 or not (match := _UCC_ITEM.fullmatch(item)):
            raise InputError("expected n, or items such as thresh=64k:fragsize=32k:nfrags=2:pdepth=2:ordered")
        elif match[4]:
            fields[_FIELD_OF[match[4]]] = int(match[5])
        elif match[2]:
            fields[_FIELD_OF[match[1]]] = int(match[2]) * 1024 ** " kmgt".index(match[3] or " ")
    return Pipeline(**fields)


def sra_knomial(
    schedule: Schedule,
    radix: Annotated[Radix | Literal["auto"], BeforeValidator(lower_case)] = 4,
    threshold_bytes: Size | None = None,
    fragment_bytes: Annotated[Size, Field(gt=0)] | None = None,
    min_fragments: Pieces | None = None,
    depth: Annotated[Count, Field(le=_MAX_DEPTH)] | None = None,
    order: Order | None = None,
    pipeline: Annotated[Pipeline, PlainValidator(_ucc_pipeline)] | None = None,
    element_bytes: Count = 4,
) -> None:
    settings: dict[str, Any] = {
        "threshold_bytes": threshold_bytes,
        "fragment_bytes": fragment_bytes,
        "min_fragments": min_fragments,
        "depth": depth,
        "order": order,
    }
    pipeline = pipeline_of(pipeline, settings)
    fragments = pipeline.fragments(schedule.size)
    elements = math.ceil(schedule.size / element_bytes / fragments)
    _run(Knomial(schedule, _radix(radix, schedule.n, elements)), fragments, pipeline)


def pipeline_of(pipeline: Pipeline | None, settings: dict[str, Any]) -> Pipeline:
    if given := {key: value for key, value in settings.items() if value is not None}:
        if pipeline:
            raise InputError(f"give either pipeline or {', '.join(given)}, not both")
        return replace(Pipeline(threshold_bytes=0), **given)
    return pipeline or Pipeline()


def _radix(wanted: int | str, n: int, elements: int) -> int:
    if isinstance(wanted, str):
        wanted = next(radix for radix in range(min(n, 3), n + 1) if not extra_count(n, radix))
    radix = min(wanted, n)
    too_few = radix - 1 > elements or math.ceil(elements / radix) * (radix - 1) > elements
    return 2 if too_few else radix


def _run(pattern: Knomial, fragments: int, pipeline: Pipeline) -> None:
    """A fragment takes the slot of the one `depth` before it. `order` ties each phase to the last fragment's."""
    ends: list[After] = []
    ties: list[After] = [None, None]
    for fragment in range(fragments):
        after = ends[fragment - pipeline.depth] if fragment >= pipeline.depth else None
        for index, phase in enumerate((pattern.reduce_scatter, pattern.all_gather)):
            start = entries_of([after, ties[index]])
            after = phase(start, (fragment, fragments))
            if pipeline.order == "ordered":  # an empty step marks the start, so that lists do not grow
                ties[index] = pattern.schedule.send([], [], after=start)
            elif pipeline.order == "sequential":
                ties[index] = after
        ends.append(after)
