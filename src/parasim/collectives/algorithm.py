"""An algorithm, and an algorithm with its options chosen."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from parasim.collectives.checker import SpotChecks
from parasim.collectives.schedule import Schedule
from parasim.collectives.system_view import Look, SystemView
from parasim.errors import InputError, located, unknown, warn
from parasim.graph.pair_sizes import PairSizes

# ParaGraph lets a config give these to an algorithm that has no use for them.
_LAYOUT_OPTIONS = {"dimension_widths", "concentration", "integrated_local_exchange"}


@dataclass(frozen=True)
class Algorithm:
    """`build(schedule, **options)` writes the schedule. Its other parameters are the algorithm's options."""

    name: str
    opcodes: tuple[str, ...]
    build: Callable[..., None]
    # Where options rule some opcodes out: those that remain, given the options.
    opcodes_with: Callable[..., tuple[str, ...]] | None = None
    code_digest: str | None = None  # of a user's own algorithm
    # If it looks at the system: what it sees of a group's view. Groups that agree in that share their schedules.
    layout_key: Callable[[SystemView], Hashable] | None = None

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        _, *others = inspect.signature(self.build).parameters.values()
        return {
            each.name: each for each in others if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        }

    def option_type(self, key: str) -> Any:
        """`Any` where a user's annotation is missing or names what is not there at run time."""
        annotation = self.parameters[key].annotation
        if not isinstance(annotation, str):
            return Any if annotation is inspect.Parameter.empty else annotation
        try:
            return inspect.signature(self.build, eval_str=True).parameters[key].annotation
        except (NameError, AttributeError, SyntaxError):
            return Any

    def unknown_option(self, key: object) -> InputError:
        if not self.parameters:
            return InputError(f"{self.name} has no options, so it cannot take {key!r}")
        return unknown(f"{self.name} option", key, self.parameters)

    def checked_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        for key in given.keys() - self.parameters.keys() - _LAYOUT_OPTIONS:
            if difflib.get_close_matches(str(key).lower(), self.parameters, cutoff=0.75):
                raise self.unknown_option(key)
            warn(f"{self.name} has no option {key!r}, so it has no effect")
        options = {}
        for key, parameter in self.parameters.items():
            if key in given:
                options[key] = checked_value(key, self.option_type(key), given[key])
            elif parameter.default is inspect.Parameter.empty:
                raise InputError(f"{self.name} needs the option '{key}'")
        return options


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    """Making one takes as long as a small simulation."""
    return TypeAdapter(annotation)


def checked_value(key: str, annotation: Any, value: Any) -> Any:
    if annotation is Any or annotation is Choice:
        return value
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{key}: {reason}" + ("" if repr(value) in reason else f", not {value!r}")) from None
    except PydanticUserError:  # a user's own type
        return value


@dataclass(frozen=True, eq=False)
class Choice:
    """An algorithm with its options, under the name that results report."""

    name: str
    algorithm: Algorithm
    options: dict[str, Any]
    _spot_checks: SpotChecks = field(default_factory=SpotChecks, init=False, repr=False)

    @property
    def opcodes(self) -> tuple[str, ...]:
        narrowed = self.algorithm.opcodes_with
        return narrowed(**self.options) if narrowed else self.algorithm.opcodes

    @property
    def code_digests(self) -> list[str]:
        """Of the users' own algorithms in it, so that a study can tell when one has changed."""
        inner = [
            each
            for option in self.options.values()
            if isinstance(option, Choice)
            for each in option.code_digests
        ]
        return [self.algorithm.code_digest, *inner] if self.algorithm.code_digest else inner

    def schedule(
        self,
        opcode: str,
        group: Sequence[int],
        size: float,
        look: Look | None = None,
        pair_sizes: PairSizes | None = None,
    ) -> Schedule:
        schedule = Schedule(opcode, group, size, look, pair_sizes)
        if len(group) > 1:
            with located(self.name):
                self.algorithm.build(schedule, **self.options)
            if pair_sizes and not schedule.uses_pair_sizes:
                raise InputError(
                    f"{self.name} cannot honour a size for each pair. These can: direct, pairwise, "
                    "and an algorithm of your own that reads schedule.pair_bytes"
                )
            if self.algorithm.code_digest and (doubt := self._spot_checks.doubt_about(schedule)):
                warn(f"{self.name} {doubt}")
        return schedule
