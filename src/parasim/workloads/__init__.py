"""Generators of graphs. They load on first use; `__init__.pyi` shows editors their signatures."""

from importlib import import_module
from typing import Any

from parasim.workloads.registry import FUNCTIONS, GENERATORS, generator

__all__ = sorted([*GENERATORS, *FUNCTIONS])


def __getattr__(name: str) -> Any:
    if name in GENERATORS:
        return globals().setdefault(name, generator(name).function(name))
    if name in FUNCTIONS:
        return getattr(import_module(f"{__name__}.{FUNCTIONS[name]}"), name)
    if name == "processors":
        return import_module(f"{__name__}.processors")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
