'''Options, each declared once. The keyword, the flag, the study's key and the schema follow from one model.

    class Bursts(Options):
        """Bursts of messages."""

        pattern: Annotated[str, one_of("ring", "pairs")] = "ring"
        size: Size = 4096.0
        """Bytes of one message."""
        bursts: Count = 1
        gap_s: Time | None = None
        """The time between two bursts. By default, each follows the last at once."""

    Bursts(size="1 MiB", gap_s="5us")  # a bad value is an InputError that names the option
    Bursts.from_label("pairs size=1 MiB bursts=3").label()  # "pairs size=1048576.0 bursts=3"

A field's docstring is its help, and None stands for its default. Every field type reads text as well as its own
values, so a flag, a label and YAML hand over what was typed. `Annotated[T, read_by(function)]` makes a new
type, and `parasim.workloads.processors.AnyProcessor` is that of a processor. Checks of several options together
go in a `@model_validator(mode="after")` that raises InputError. A model may be a field of a config's section.
'''

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from parasim import limits
from parasim.errors import InputError, located, unknown
from parasim.io.files import check_path
from parasim.io.units import (
    non_negative,
    parse_rate,
    parse_read_rate,
    parse_size,
    parse_time,
    rate_in,
    whole_number,
)

_NUMBER = re.compile(r"[+-]?(?:[0-9][0-9_]{0,300}+\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]{1,3})?")
_LABEL_KEY = re.compile(r"(?:^|[\s,;])([A-Za-z_][\w-]*+) ?=")


@dataclass(frozen=True)
class Flag:
    """Annotates an option or a type with how the command line shows it. The last one holds."""

    metavar: str
    name: str | None = None  # unless it is the option's, with hyphens
    repeatable: bool = False  # then the option is given a tuple of texts
    is_also_switch: bool = False  # without a value it means true, and with `no-` in front false


def read_by(read: Callable[[Any], Any], written_as: Any = float | str) -> BeforeValidator:
    """Annotates a type. `read` takes text and its own results too; `written_as` is the type in the schema."""
    return BeforeValidator(read, json_schema_input_type=written_as)


def number(value: Any) -> Any:
    """The number that text such as `8` or `1e6` stands for. Anything else is returned as it is."""
    if not isinstance(value, str) or not _NUMBER.fullmatch(text := value.strip()):
        return value
    text = text.replace("_", "")
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def listed(values: Any) -> list[Any]:
    """The items of a list, or of text with commas. A single value will do."""
    if isinstance(values, str):
        return values.split(",")
    is_list = isinstance(values, Collection) and not isinstance(values, bytes | Mapping | Set)
    return list(values) if is_list else [values]


def path_text(path: Any) -> str:
    check_path("it", path)
    return os.fspath(path)


def whole(least: int = 1, most: int | None = None) -> BeforeValidator:
    """Annotates an int."""

    def read(value: Any) -> int:
        count = whole_number("it", number(value), least)
        if most is not None and count > most:
            raise InputError(f"it must be {most:,} or less, which is ParaSim's limit")
        return count

    return read_by(read, int | str)


def positive(read: Callable[[Any], float]) -> BeforeValidator:
    """Annotates a float that `read` gives and that cannot be 0."""

    def checked(value: Any) -> float:
        if not (amount := read(value)):
            raise InputError(f"it must be greater than 0, not {value!r}")
        return amount

    return read_by(checked)


@dataclass(frozen=True)
class _Choice(BeforeValidator):
    names: tuple[str, ...] = ()


def one_of(*allowed: str, what: str = "value") -> "_Choice":
    """Annotates a str that is one of these names, typed in any letter case."""
    by_lower_case = {name.lower(): name for name in allowed}

    def read(value: Any) -> str:
        if (name := str(value).strip().lower()) not in by_lower_case:
            raise unknown(what, value, allowed)
        return by_lower_case[name]

    return _Choice(read, Annotated[str, Field(examples=list(allowed))], allowed)


def _amount(value: Any) -> float:
    return non_negative("it", number(value))


def _share(value: Any) -> float:
    is_percent = isinstance(value, str) and value.rstrip().endswith("%")
    if (share := _amount(value.rstrip()[:-1]) / 100 if is_percent else _amount(value)) > 1:
        raise InputError(f"it is a share, so 1 at most, not {value!r}")
    return share


def _ranks(value: Any) -> int:
    ranks = whole_number("it", number(value))
    limits.check_limit("ranks", ranks, limits.MAX_RANKS)
    return ranks


Count = Annotated[int, whole(), Flag("N")]
Index = Annotated[int, whole(least=0), Flag("N")]
Ranks = Annotated[int, read_by(_ranks, int | str), Flag("N")]
NonNegative = Annotated[float, read_by(_amount), Flag("NUMBER")]
Positive = Annotated[float, positive(_amount), Flag("NUMBER")]
Share = Annotated[float, read_by(_share), Flag("SHARE")]
PositiveShare = Annotated[float, positive(_share), Flag("SHARE")]
Size = Annotated[float, read_by(parse_size), Flag("SIZE")]  # bytes
Time = Annotated[float, read_by(parse_time), Flag("TIME")]  # seconds
PositiveTime = Annotated[float, positive(parse_time), Flag("TIME")]
Rate = Annotated[float, positive(parse_rate), Flag("RATE")]  # bytes a second of a link
ReadRate = Annotated[float, positive(parse_read_rate), Flag("RATE")]  # bytes a second of a disk or a memory
# For options whose names state these units: a bare number is in that unit.
GbitPerS = Annotated[float, positive(partial(rate_in, "Gb/s")), Flag("RATE")]
GibPerS = Annotated[float, positive(partial(rate_in, "GiB/s", read=parse_read_rate)), Flag("RATE")]
FilePath = Annotated[str, read_by(path_text, str), Flag("FILE")]


class UnknownKeyError(InputError):
    """It has the key, so that a config can name the line."""

    def __init__(self, what: str, key: str, allowed: Iterable[str]) -> None:
        super().__init__(str(unknown(what, key, allowed)))
        self.key = key


def cause_of(mistake: Mapping[str, Any]) -> str:
    """One of a ValidationError's `errors()` in our words, without its place."""
    if cause := mistake.get("ctx", {}).get("error"):
        return str(cause)
    if mistake["type"] == "missing":
        return "this key is required"
    expected = "it must be true or false" if mistake["type"].startswith("bool_") else mistake["msg"]
    return f"{expected}, not {mistake['input']!r:.60}"


class Keys(BaseModel):
    """A mapping with no keys but its fields. A field's docstring becomes its description."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )
    key_noun: ClassVar[str] = "key"

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            raise InputError(f"expected lines of `key: value` here, not {given!r:.60}")
        for key in given:
            if key not in cls.model_fields:
                raise UnknownKeyError(cls.key_noun, key, cls.model_fields)
        return given


class Options(Keys):
    """The options of one generator, importer or kind of system."""

    key_noun = "option"

    def __init__(self, /, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise _first_mistake(error) from None

    # So that `model_validate` does not come this way, and a config learns the place of each mistake.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _without_none(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        optional = {key for key, field in cls.model_fields.items() if not field.is_required()}
        return {key: value for key, value in given.items() if value is not None or key not in optional}

    @classmethod
    def read(cls, name: str, value: Any) -> Any:
        """One option's value, checked by itself."""
        try:
            return TypeAdapter(cls.model_fields[name].rebuild_annotation()).validate_python(value)
        except ValidationError as error:
            raise _first_mistake(error) from None

    @classmethod
    def from_label(cls, label: str) -> Self:
        """From `dgx-h100 nodes=128 nic=400 Gb/s`. What stands before the options is the first field's value."""
        subject, *rest = (text.strip().rstrip(",; ") for text in _LABEL_KEY.split(label))
        given = {next(iter(cls.model_fields)): subject} if subject else {}
        with located(label):
            for key, text in zip(rest[::2], rest[1::2], strict=True):
                if (name := key.replace("-", "_")) in given:
                    raise InputError(f"the option {name} is given twice")
                given[name] = text
            return cls(**given)

    def label(self) -> str:
        """The first field's value, then the options that differ from their defaults."""
        first = next(iter(type(self).model_fields))
        return self.describe(str(getattr(self, first)), first)

    def describe(self, subject: str, *left_out: str) -> str:
        """`subject`, then the options that differ from their defaults."""
        options = self.model_dump(mode="json", exclude_defaults=True, exclude=set(left_out))
        return " ".join([subject, *(f"{key}={value}" for key, value in options.items())])

    @classmethod
    def swept(cls, given: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Those of a study's entries that are a list where the option takes a single value."""
        return {
            key: values
            for key, values in given.items()
            if isinstance(values, list) and values and key in cls.model_fields
            if not _holds_many(cls.model_fields[key].annotation)
        }


def _first_mistake(error: ValidationError) -> InputError:
    mistake = error.errors()[0]
    names = [step for step in mistake["loc"] if isinstance(step, str) and step != "[key]"]
    return InputError(": ".join([*names, cause_of(mistake)]))


def _alternatives(annotation: Any, *outer: Any) -> list[tuple[Any, tuple[Any, ...]]]:
    """Each type of a union, with all that annotates it, the innermost first."""
    if get_origin(annotation) is Annotated:
        return _alternatives(*get_args(annotation), *outer)
    if get_origin(annotation) in (Union, UnionType):
        return [each for inner in get_args(annotation) for each in _alternatives(inner, *outer)]
    return [(annotation, outer)]


def _holds_many(annotation: Any) -> bool:
    return any(get_origin(kind) in (list, tuple) for kind, _ in _alternatives(annotation))


def flag_mark(annotation: Any) -> Flag:
    marks = reversed(_alternatives(annotation)[0][1])
    flags = (Flag(f"[{'|'.join(each.names)}]") if isinstance(each, _Choice) else each for each in marks)
    return next((each for each in flags if isinstance(each, Flag)), Flag("VALUE"))


def accepted_type(annotation: Any) -> Any:
    """What a caller may give for an option, where the annotation says what the option then holds."""
    kinds = []
    for kind, marks in _alternatives(annotation):
        if any(isinstance(mark, PlainValidator) for mark in marks):
            return Any
        written = [mark.json_schema_input_type for mark in marks if isinstance(mark, BeforeValidator)]
        kinds += [each for each, _ in _alternatives([kind, *written][-1])]
    return reduce(or_, kinds)
