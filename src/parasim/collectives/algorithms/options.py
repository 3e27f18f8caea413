"""Types of the options that several algorithms share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from parasim import limits
from parasim.io.units import parse_size


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a whole number")
    return value


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def widths(value: Any) -> Any:
    """A list, one number, or text such as 4x4."""
    if isinstance(value, str):
        return value.lower().split("x")
    return [value] if isinstance(value, int) else value


Count = Annotated[int, Field(ge=1, le=limits.MAX_RANKS), BeforeValidator(_not_a_flag)]
Pieces = Annotated[int, Field(ge=1, le=limits.MAX_CHUNKS), BeforeValidator(_not_a_flag)]
Radix = Annotated[int, Field(ge=2)]
Size = Annotated[float, BeforeValidator(parse_size)]
