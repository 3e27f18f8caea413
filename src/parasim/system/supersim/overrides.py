"""Overrides as they are typed on a command line."""

import json
from typing import Any

from parasim.errors import InputError, located, unknown
from parasim.io.units import whole_number
from parasim.system.supersim.settings import read_settings


def parse_override(text: str) -> tuple[str, Any]:
    """From SuperSim's `/pointer=type=value`, or from `/pointer=value` with the value in JSON or plain text."""
    pointer, has_value, rest = text.partition("=")
    kind, has_kind, value = rest.partition("=")
    if not has_value:
        raise InputError(f"the override {text!r} must read /pointer=type=value or /pointer=value")
    if not has_kind or not kind.isalpha():
        try:
            return pointer, json.loads(rest)
        except (ValueError, RecursionError):
            return pointer, rest
    with located(f"override {pointer}"):
        if value.startswith("[") and value.endswith("]"):
            return pointer, [_typed(kind, item.strip()) for item in value[1:-1].split(",") if item.strip()]
        return pointer, _typed(kind, value)


def _typed(kind: str, text: str) -> Any:
    readers: dict[str, Any] = {
        "int": int,
        "uint": lambda text: whole_number("a uint", int(text), least=0),
        "float": float,
        "string": str,
        "bool": lambda text: {"true": True, "1": True, "false": False, "0": False}[text.lower()],
        "file": read_settings,
        "ref": "$&({})&$".format,
    }
    if kind not in readers:
        raise unknown("type", kind, readers)
    try:
        return readers[kind](text)
    except InputError:
        raise
    except (ValueError, KeyError):
        raise InputError(f"{text!r} is not of the type {kind}") from None
