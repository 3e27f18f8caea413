"""The types of flags that take a number with or without a unit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from parasim.errors import InputError
from parasim.io.units import parse_time, rate_in


class _Quantity(click.ParamType):
    def __init__(self, name: str, read: Callable[[Any], float]) -> None:
        self.name, self._read = name, read

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return self._read(value)
        except InputError as error:
            raise InputError(f"{param.opts[0]}: {error}" if param else str(error)) from None


TIME = _Quantity("time", parse_time)
GB_PER_S = _Quantity("rate", partial(rate_in, "GB/s"))
GIBIT_PER_S = _Quantity("rate", partial(rate_in, "Gib/s"))
