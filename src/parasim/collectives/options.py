"""Types of the options that several algorithms share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from parasim.units import parse_size

MAX_PIECES = 65_536  # of a pipelined vector: each costs steps of its own


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a whole number")
    return value


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]
Pieces = Annotated[int, Field(ge=1, le=MAX_PIECES), BeforeValidator(_not_a_flag)]
Radix = Annotated[int, Field(ge=2)]
Size = Annotated[float, BeforeValidator(parse_size)]
