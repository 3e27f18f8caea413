"""Translation configs: which algorithm lowers which collective."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from parasim.collectives.algorithm import Choice
from parasim.collectives.grid import Grid
from parasim.collectives.labels import config_entry, label_text
from parasim.collectives.registry import choose
from parasim.errors import InputError, located, unknown
from parasim.files import PathLike, read_json
from parasim.graph.ir import COLLECTIVE_OPCODES, Group
from parasim.translation.defaults import default_label
from parasim.translation.labels import render_translation

# Text such as "sra-knomial radix=2", a user's function, or {"algorithm": either of those, option: value}.
Label = str | Callable[..., None] | Mapping[str, Any]
_SECTIONS = {"collective": sorted(COLLECTIVE_OPCODES), "protocol": ["send", "recv", "sendrecv"]}


@dataclass(frozen=True)
class Translation:
    choices: Mapping[str, Choice] = field(default_factory=dict)  # by opcode
    has_defaults: bool = False
    grid: Grid | None = None
    _defaults: dict[tuple[str, str], Choice] = field(default_factory=dict, init=False)

    @property
    def code_digests(self) -> list[str]:
        """Of the users' own algorithms that it names."""
        return [digest for choice in self.choices.values() for digest in choice.code_digests]

    def with_defaults(self, grid: Grid | None) -> Translation:
        """This translation, and for the collectives that it leaves out, what suits a system with `grid`."""
        return replace(self, has_defaults=True, grid=grid)

    def choose(self, opcode: str, group: Group, size: float) -> Choice | None:
        if opcode in self.choices or not self.has_defaults:
            return self.choices.get(opcode)
        label = default_label(opcode, group, size, self.grid)
        if (opcode, label) not in self._defaults:
            self._defaults[opcode, label] = choose(config_entry(label, self.grid), opcode, label)
        return self._defaults[opcode, label]


def load_translation(source: Mapping[str, Any] | PathLike, name: str | None = None) -> Translation:
    """From ParaGraph's JSON, parsed or in a file. Results report `name`, or else the algorithms' own names."""
    is_file = isinstance(source, str | os.PathLike)
    config = read_json(source) if isinstance(source, str | os.PathLike) else source
    folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
    choices = {}
    with located(source if is_file else "translation"):
        for section, entries in _checked_keys(config, "section", list(_SECTIONS)).items():
            with located(section):
                for opcode, entry in _checked_keys(entries, "opcode", _SECTIONS[section]).items():
                    with located(opcode):
                        if not isinstance(entry, Mapping) or "algorithm" not in entry:
                            raise InputError(f'expected {{"algorithm": NAME, ...}}, not {entry!r}')
                        if section == "collective":
                            choices[opcode] = choose(entry, opcode, name, folder)
                        elif str(entry["algorithm"]).lower() != "push":
                            raise unknown("protocol", entry["algorithm"], ["push"])
    return Translation(choices)


def translation_of_label(label: Label, grid: Grid | None) -> Translation:
    if isinstance(label, str):
        return load_translation(json.loads(render_translation(label, grid)), label_text(label))
    choice = choose(config_entry(label, grid), name=label_text(label))
    return Translation(dict.fromkeys(choice.opcodes, choice))


def chosen_translation(
    algorithm: Label | None, config: Mapping[str, Any] | PathLike | None, grid: Grid | None
) -> Translation:
    if algorithm is not None and config is not None:
        raise InputError("give either `algorithm` or `translation`, not both")
    if algorithm is not None:
        return translation_of_label(algorithm, grid)
    return load_translation({} if config is None else config)


def _checked_keys(mapping: object, what: str, allowed: list[str]) -> Mapping[str, Any]:
    if not isinstance(mapping, Mapping):
        raise InputError(f"expected an object with keys among {', '.join(allowed)}, not {mapping!r}")
    for key in mapping:
        if key not in allowed:
            raise unknown(what, key, allowed)
    return mapping
