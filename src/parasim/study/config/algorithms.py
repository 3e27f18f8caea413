"""The entries of a study's `algorithms`: labels, translation configs, and options to sweep."""

import itertools
import math
import os
from typing import Any

from parasim import limits
from parasim.collectives import own
from parasim.collectives.labels import label_text, split_label
from parasim.collectives.registry import LEVELS
from parasim.errors import InputError

DEFAULT_ALGORITHM = "default"


def is_config_file(source: str) -> bool:
    name = split_label(source)[0]
    if source.lower().endswith(".json") and os.path.isfile(source):  # noqa: PTH113
        return True
    return not own.names_python(name) and any(mark in name for mark in "./\\")


def parse_algorithms(entry: Any) -> list[str]:
    """The labels of one entry: one for each combination of the values that it lists."""
    if isinstance(entry, str) and is_config_file(entry):
        return [entry]
    if isinstance(entry, str) and entry.strip().lower() == DEFAULT_ALGORITHM:
        return [DEFAULT_ALGORITHM]
    return [label_text(each) for each in _combinations("null" if entry is None else entry)]


def _combinations(entry: Any) -> list[Any]:
    if not isinstance(entry, dict):
        return [entry]
    lists = [_values(key, value) for key, value in entry.items()]
    limits.check_limit(
        "combinations of options", math.prod(map(len, lists)), limits.MAX_ALGORITHM_COMBINATIONS
    )
    return [dict(zip(entry, values, strict=True)) for values in itertools.product(*lists)]


def _values(key: str, value: Any) -> list[Any]:
    if value == []:
        raise InputError(f"{key}: the list is empty. Give it a value, or remove the key")
    is_one_grid = (
        str(key).endswith("dimension_widths") and isinstance(value, list) and isinstance(value[0], int)
    )
    values = value if isinstance(value, list) and not is_one_grid else [value]
    return [each for listed in values for each in _combinations(listed)] if key in LEVELS else values
