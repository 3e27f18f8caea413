"""What all sections of the config share: strict keys, lenient lists, and errors that name their line."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from parasim.errors import InputError, unknown, warn
from parasim.io.units import non_negative, parse_read_rate, parse_size, parse_time, rate_in, whole_number
from parasim.io.yaml_document import Document, typed

NonNegative = Annotated[float, BeforeValidator(lambda value: non_negative("the value", typed(value)))]
Positive = Annotated[NonNegative, Field(gt=0)]
Count = Annotated[int, BeforeValidator(lambda value: whole_number("the value", typed(value)))]


def _quantity(read: Callable[[Any], float], may_be_zero: bool = True) -> BeforeValidator:
    """Annotates a number that may be typed with a unit."""

    def checked(value: Any) -> float:
        amount = read(value)
        if not amount and not may_be_zero:
            raise InputError(f"it must be greater than 0, not {value!r}")
        return amount

    return BeforeValidator(checked, json_schema_input_type=float | str)


Size = Annotated[float, _quantity(parse_size)]
Time = Annotated[float, _quantity(parse_time)]
PositiveTime = Annotated[float, _quantity(parse_time, may_be_zero=False)]
GibPerS = Annotated[float, _quantity(partial(rate_in, "GiB/s", read=parse_read_rate), may_be_zero=False)]
GbitPerS = Annotated[float, _quantity(partial(rate_in, "Gb/s"), may_be_zero=False)]


class _UnknownKeyError(InputError):
    def __init__(self, key: str, allowed: list[str]) -> None:
        super().__init__(str(unknown("key", key, allowed)))
        self.key = key


class Section(BaseModel):
    """A mapping of the config. A field's docstring becomes its description in the schema."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if values is None:
            return {}
        if not isinstance(values, dict):
            raise InputError(f"expected lines of `key: value` here, not {values!r:.60}")
        for key in values:
            if key not in cls.model_fields:
                raise _UnknownKeyError(key, list(cls.model_fields))
        return values

    @classmethod
    def from_document(cls, document: Document) -> Self:
        """The mistakes in the document's text are warnings, or part of the error that they may have caused."""
        try:
            section = cls.model_validate(document.values)
        except ValidationError as error:
            faults = [_message(each, document) for each in error.errors()[:10]]
            raise InputError("\n".join([*faults, *document.mistakes[:10]])) from None
        for mistake in document.mistakes:
            warn(mistake)
        return section


def one_or_many(written_as: Any, may_be_empty: bool = False) -> BeforeValidator:
    """Annotates a list for which a single value will do. `written_as` is an item's type in the schema."""

    def as_list(value: Any) -> list[Any]:
        if value is None or value == []:
            if may_be_empty:
                return []
            raise InputError("the list is empty. Give it a value, or remove the key")
        return value if isinstance(value, list) else [value]

    return BeforeValidator(as_list, json_schema_input_type=written_as | list[written_as])


def _message(error: Any, document: Document) -> str:
    cause = error.get("ctx", {}).get("error")
    path = [step for step in error["loc"] if step != "[key]"]
    if isinstance(cause, _UnknownKeyError):
        path.append(cause.key)
    if cause is None:
        is_missing = error["type"] == "missing"
        cause = "this key is required" if is_missing else f"{error['msg']}, not {error['input']!r:.60}"
    return f"{document.place(path)}: {cause}"
