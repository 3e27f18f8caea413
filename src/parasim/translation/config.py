"""Translation configs: which algorithm lowers which collective."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from parasim.collectives.grid import Grid
from parasim.collectives.registry import Algorithm, find_algorithm
from parasim.collectives.schedule import Schedule
from parasim.errors import InputError, located, unknown
from parasim.files import PathLike, read_json
from parasim.graph.ir import COLLECTIVE_OPCODES, Group
from parasim.translation.defaults import default_label
from parasim.translation.labels import config_entry, render_translation

_SECTIONS = {"collective": sorted(COLLECTIVE_OPCODES), "protocol": ["send", "recv", "sendrecv"]}


@dataclass(frozen=True, eq=False)
class Choice:
    """An algorithm with its options, under the name that results report."""

    name: str
    algorithm: Algorithm
    options: dict[str, Any]

    def schedule(self, opcode: str, group: Group, size: float) -> Schedule:
        schedule = Schedule(opcode, group, size)
        if len(group) > 1:
            with located(self.name):
                self.algorithm.build(schedule, **self.options)
        return schedule


@dataclass(frozen=True)
class Translation:
    choices: Mapping[str, Choice] = field(default_factory=dict)  # by opcode
    has_defaults: bool = False
    grid: Grid | None = None
    _defaults: dict[tuple[str, str], Choice] = field(default_factory=dict, init=False)

    def with_defaults(self, grid: Grid | None) -> Translation:
        """This translation, and for the collectives that it leaves out, what suits a system with `grid`."""
        return replace(self, has_defaults=True, grid=grid)

    def choose(self, opcode: str, group: Group, size: float) -> Choice | None:
        if opcode in self.choices or not self.has_defaults:
            return self.choices.get(opcode)
        label = default_label(opcode, group, size, self.grid)
        if (opcode, label) not in self._defaults:
            self._defaults[opcode, label] = _choice(opcode, config_entry(label, self.grid), label)
        return self._defaults[opcode, label]


def load_translation(source: Mapping[str, Any] | PathLike, name: str | None = None) -> Translation:
    """From ParaGraph's JSON, parsed or in a file. Results report `name`, or else the algorithms' own names."""
    is_file = isinstance(source, str | os.PathLike)
    config = read_json(source) if isinstance(source, str | os.PathLike) else source
    choices = {}
    with located(source if is_file else "translation"):
        for section, entries in _checked_keys(config, "section", list(_SECTIONS)).items():
            with located(section):
                for opcode, entry in _checked_keys(entries, "opcode", _SECTIONS[section]).items():
                    with located(opcode):
                        if not isinstance(entry, Mapping) or "algorithm" not in entry:
                            raise InputError(f'expected {{"algorithm": NAME, ...}}, not {entry!r}')
                        if section == "collective":
                            choices[opcode] = _choice(opcode, entry, name)
                        elif str(entry["algorithm"]).lower() != "push":
                            raise unknown("protocol", entry["algorithm"], ["push"])
    return Translation(choices)


def translation_of_label(label: str, grid: Grid | None) -> Translation:
    return load_translation(json.loads(render_translation(label, grid)), label.strip().lower())


def chosen_translation(
    algorithm: str | None, config: Mapping[str, Any] | PathLike | None, grid: Grid | None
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


def _choice(opcode: str, entry: Mapping[str, Any], name: str | None) -> Choice:
    options = dict(entry)
    algorithm = find_algorithm(options.pop("algorithm"), opcode)
    return Choice(name or algorithm.name, algorithm, algorithm.checked_options(options))
