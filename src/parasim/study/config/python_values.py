"""A config that is given in Python, as the plain values that a file would hold."""

import math
import os
from collections.abc import Mapping
from typing import Any

from parasim import limits
from parasim.errors import InputError
from parasim.io.yaml_document import Document
from parasim.system.cluster.options import Cluster

_ADVICE = (
    "A study's jobs read their inputs from files: name a graph or a topology by its file, "
    "and an algorithm of your own as file.py:function"
)


def python_document(source: str, values: Mapping[str, Any]) -> Document:
    """It takes paths, clusters, ranges and NumPy's arrays and numbers too. Messages call it `source`."""
    try:
        return Document(source, _plain(values, source))
    except RecursionError:
        raise InputError(f"{source}: its values are nested too deeply, or contain themselves") from None


def _plain(value: Any, place: str) -> Any:
    if isinstance(value, Cluster):
        return {"node": value.node} | value.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    if isinstance(value, Mapping):
        return {str(key): _plain(member, f"{place}: {key}") for key, member in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        limits.check_limit(f"{place}: values", len(value), limits.MAX_VALUES)
        return [_plain(member, place) for member in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{place}: expected a finite number, not {value}")
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"{place}: expected text, numbers, lists or dicts, not a {type(value).__name__}. {_ADVICE}"
        )
    return value
