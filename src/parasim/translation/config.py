"""Translation configs: which algorithm lowers which collective."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from parasim.collectives.algorithm import Choice
from parasim.collectives.algorithms.nodes import NEEDS_NODES
from parasim.collectives.grid import Grid
from parasim.collectives.labels import AUTO, config_entry, label_text, parse_label
from parasim.collectives.libraries.nccl.options import NCCL
from parasim.collectives.registry import choose
from parasim.collectives.system_view import Look, Viewer, ViewSource
from parasim.errors import InputError, located, unknown
from parasim.graph.ir import COLLECTIVE_OPCODES, Group
from parasim.graph.pair_sizes import PairSizes
from parasim.io.files import PathLike, read_json
from parasim.translation.auto import Auto, Follower, is_auto, load_auto
from parasim.translation.defaults import default_label

# Text such as "sra-knomial radix=2", a user's function, or {"algorithm": either of those, option: value}.
Label = str | Callable[..., None] | Mapping[str, Any]
_SECTIONS = {"collective": sorted(COLLECTIVE_OPCODES), "protocol": ["send", "recv", "sendrecv"]}


@dataclass(frozen=True)
class Translation:
    choices: Mapping[str, Choice] = field(default_factory=dict)  # by opcode
    has_defaults: bool = False
    grid: Grid | None = None
    policies: Mapping[str, Auto] = field(default_factory=dict)  # by opcode
    system: str | None = None  # its name, by which a policy knows it
    on_cluster: bool = False  # whose default is nccl
    view: ViewSource | None = None  # for algorithms that look at the system
    _defaults: dict[tuple[str, str], Choice] = field(default_factory=dict, init=False)

    @property
    def code_digests(self) -> list[str]:
        """Of the users' own algorithms and the policies that it names."""
        policies = [digest for auto in self.policies.values() for digest in auto.digests(self.grid)]
        return [digest for choice in self.choices.values() for digest in choice.code_digests] + policies

    @property
    def send_library(self) -> Choice | None:
        """The `nccl` that carries the graph's own sends: one that is named, or a cluster's if none other is."""
        if not self.choices and self.on_cluster:
            return choose(NCCL)
        return next((each for each in self.choices.values() if each.algorithm.name == NCCL), None)

    def with_defaults(
        self, grid: Grid | None, system: str | None = None, on_cluster: bool = False
    ) -> Translation:
        """This translation, and for the collectives that it leaves out, what suits a system with `grid`."""
        lacking = next(filter(_needs_servers, self.choices.values()), None)
        if lacking and not on_cluster:
            raise InputError(f"{lacking.name}: {NEEDS_NODES}")
        return replace(self, has_defaults=True, grid=grid, system=system, on_cluster=on_cluster)

    def seeing(self, view: ViewSource | None) -> Translation:
        return replace(self, view=view)

    def chooser(
        self, look: Look, stays_compact: bool = False
    ) -> Callable[[str, Group, float, PairSizes | None], Choice | None]:
        """It chooses for the collectives of one graph, in their order."""
        follower = Follower(self.system, self.grid, look, stays_compact)

        def choose_next(
            opcode: str, group: Group, size: float, pair_sizes: PairSizes | None
        ) -> Choice | None:
            auto = self.policies.get(opcode)
            if auto and (chosen := follower.choose(auto, opcode, group, size, pair_sizes)):
                return chosen
            if not auto and (opcode in self.choices or not self.has_defaults):
                return self.choices.get(opcode)
            grid = (auto and auto.grid) or self.grid
            label = (
                NCCL if self.on_cluster else default_label(opcode, group, size, grid, pair_sizes is not None)
            )
            return self._default(opcode, label, grid)

        return choose_next

    def choose(
        self, opcode: str, group: Group, size: float, pair_sizes: PairSizes | None = None
    ) -> Choice | None:
        """For one collective by itself."""
        return self.chooser(Viewer(self.view))(opcode, group, size, pair_sizes)

    def _default(self, opcode: str, label: str, grid: Grid | None) -> Choice:
        if (opcode, label) not in self._defaults:
            self._defaults[opcode, label] = choose(config_entry(label, grid), opcode, label)
        return self._defaults[opcode, label]


def _needs_servers(choice: Choice) -> bool:
    unset = choice.algorithm.parameters.keys() - choice.options.keys()
    return "ranks_per_node" in unset and not choice.algorithm.code_digest


def load_translation(source: Mapping[str, Any] | PathLike, name: str | None = None) -> Translation:
    """From ParaGraph's JSON, parsed or in a file. Results report `name`, or else the algorithms' own names."""
    if isinstance(source, str | os.PathLike):
        config, folder, place = read_json(source), Path(source).parent, source
    else:
        config, folder, place = source, Path(), "translation"
    choices, policies = {}, {}
    with located(place):
        for section, entries in _checked_keys(config, "section", list(_SECTIONS)).items():
            with located(section):
                for opcode, entry in _checked_keys(entries, "opcode", _SECTIONS[section]).items():
                    with located(opcode):
                        if not isinstance(entry, Mapping) or "algorithm" not in entry:
                            raise InputError(f'expected {{"algorithm": NAME, ...}}, not {entry!r}')
                        if section == "collective" and is_auto(entry):
                            policies[opcode] = load_auto(entry, folder)
                        elif section == "collective":
                            choices[opcode] = choose(entry, opcode, name, folder)
                        elif str(entry["algorithm"]).lower() != "push":
                            raise unknown("protocol", entry["algorithm"], ["push"])
    return Translation(choices, policies=policies)


def translation_of_label(label: Label, grid: Grid | None) -> Translation:
    name, options = parse_label(label)
    if name == AUTO:
        return Translation(policies=dict.fromkeys(sorted(COLLECTIVE_OPCODES), load_auto(options, Path())))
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
