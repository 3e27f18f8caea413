"""`"algorithm": "auto"`: a policy chooses the algorithm of each collective."""

import hashlib
import os
import random
from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parasim.collectives.algorithm import Choice, checked_value
from parasim.collectives.algorithms.grids import Widths
from parasim.collectives.algorithms.options import Count
from parasim.collectives.checking import usable_schedule
from parasim.collectives.grid import Grid
from parasim.collectives.labels import AUTO, config_entry
from parasim.collectives.policy import DEFAULT_POLICY, CollectivePolicy, Policy, SystemRules, read_policy
from parasim.collectives.registry import choose
from parasim.collectives.system_view import Look
from parasim.errors import InputError, unknown, warn
from parasim.graph.ir import Group
from parasim.graph.pair_sizes import PairSizes
from parasim.io.units import format_size

_OPTIONS = ("algorithm", "policy", "system", "dimension_widths", "concentration")


@dataclass(frozen=True, eq=False)
class Auto:
    """An `auto` entry of a translation config. Its `system` and `grid` replace those of the simulated system."""

    path: Path
    policy: Policy
    system: str | None
    grid: Grid | None

    def digests(self, grid: Grid | None) -> list[str]:
        """Of the policy, and of the users' own algorithms in it."""
        found = [hashlib.sha256(self.policy.text().encode()).hexdigest()]
        for opcode, collective in self.policy.collectives.items():
            for label in collective.labels:
                with suppress(InputError):  # told when it is chosen
                    found += choose(config_entry(label, self.grid or grid), opcode).code_digests
        return found


def is_auto(entry: Mapping[str, Any]) -> bool:
    return isinstance(entry["algorithm"], str) and entry["algorithm"].strip().lower() == AUTO


def load_auto(entry: Mapping[str, Any], folder: Path) -> Auto:
    """The policy's path starts beside the config, or else in the current folder."""
    if strangers := entry.keys() - _OPTIONS:
        raise unknown(f"{AUTO} option", min(strangers, key=str), _OPTIONS[1:])
    name = entry.get("policy", DEFAULT_POLICY)
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"policy: expected the path of a policy file, not {name!r}")
    name = os.path.expanduser(name)  # noqa: PTH111 (these take any text)
    path = folder / name if os.path.exists(folder / name) else Path(name)  # noqa: PTH110
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(
            f"{path}: there is no such policy. `parasim tune` writes one, and policy=FILE names one"
        )
    policy, system, grid = read_policy(path), entry.get("system"), None
    if system is not None:
        system = str(system)
        if not policy.knows(system):
            raise unknown(f"system in {path}:", system, policy.systems)
    if "dimension_widths" in entry:
        widths = checked_value("dimension_widths", Widths, entry["dimension_widths"])
        grid = Grid(widths, checked_value("concentration", Count, entry.get("concentration", 1)))
    elif "concentration" in entry:
        raise InputError("concentration needs dimension_widths beside it")
    return Auto(path, policy, system, grid)


class Follower:
    """Follows policies through one graph. It says once each why it has no answer, or only a guess."""

    def __init__(self, system: str | None, grid: Grid | None, look: Look, stays_compact: bool) -> None:
        self._system, self._grid, self._look = system, grid, look
        self._stays_compact = stays_compact
        self._turns: Counter[tuple[str, Group]] = Counter()
        self._choices: dict[tuple[str, str], Choice] = {}
        self._obstacles: dict[Hashable, str | None] = {}
        self._said: set[Hashable] = set()

    def choose(
        self, auto: Auto, opcode: str, group: Group, size: float, pair_sizes: PairSizes | None
    ) -> Choice | None:
        collective = auto.policy.collectives.get(opcode)
        if collective is None:
            self._say(f"{auto.path} has no rules for {opcode}, so that gets the default algorithm")
            return None
        if collective.algorithms:
            label = self._in_turn(collective, opcode, group)
        elif (rules := self._rules(auto, collective, opcode)) and self._lies_as_tuned(
            auto, rules, opcode, group
        ):
            self._tell_of_guess(auto, rules, opcode, len(group), size)
            label = rules.algorithm(len(group), size)
        else:
            return None
        if obstacle := self._obstacle(label, opcode, group, size, pair_sizes, auto.grid or self._grid):
            self._say(
                f"{auto.path} chooses {label} for {opcode} on {len(group)} ranks, "
                f"but that gets the default algorithm: {obstacle}",
                topic=(opcode, label, len(group)),
            )
            return None
        return self._choices[opcode, label]

    def _in_turn(self, collective: CollectivePolicy, opcode: str, group: Group) -> str:
        turn = self._turns[opcode, group]
        self._turns[opcode, group] += 1
        if collective.policy == "random":
            return random.Random(f"{collective.seed} {opcode} {turn}").choice(collective.algorithms)
        return collective.algorithms[turn % len(collective.algorithms)]

    def _rules(self, auto: Auto, collective: CollectivePolicy, opcode: str) -> SystemRules | None:
        system = auto.system or self._system
        rules = collective.rules_for(system)
        if rules is None:
            self._say(
                f"{auto.path} has rules for {opcode} on {', '.join(collective.systems)}, but "
                + (f"none on {system}" if system else "the system is not known")
                + ", so that gets the default algorithm. The option system=NAME takes the rules of one of those"
            )
        return rules

    def _lies_as_tuned(self, auto: Auto, rules: SystemRules, opcode: str, group: Group) -> bool:
        """What is best for the 8 GPUs of a node is not for 8 nodes."""
        if not rules.tuned_nodes or len(group) == 1:
            return True
        nodes = len(np.unique(self._look(np.array(group)).domain))
        if not (suits := rules.suits(len(group), nodes)):
            self._say(
                f"{auto.path} was tuned for no {opcode} like that of {len(group)} ranks on {nodes} of the nodes, "
                "so that gets the default algorithm"
            )
        return suits

    def _tell_of_guess(self, auto: Auto, rules: SystemRules, opcode: str, ranks: int, size: float) -> None:
        if ranks == 1:
            return
        beyond = []
        if rules.tuned_ranks and not min(rules.tuned_ranks) <= ranks <= max(rules.tuned_ranks):
            beyond.append(f"{min(rules.tuned_ranks)} to {max(rules.tuned_ranks)} ranks")
        if rules.tuned_bytes and not rules.tuned_bytes[0] <= round(size) <= rules.tuned_bytes[1]:
            beyond.append(" to ".join(map(format_size, rules.tuned_bytes)))
        for span in beyond:
            self._say(
                f"{auto.path} was tuned for {opcode} on {span}; outside that, its nearest rule is taken"
            )

    def _obstacle(
        self,
        label: str,
        opcode: str,
        group: Group,
        size: float,
        pair_sizes: PairSizes | None,
        grid: Grid | None,
    ) -> str | None:
        case = opcode, label, size, pair_sizes
        by_count, by_members = (case, len(group)), (case, group)
        if by_count not in self._obstacles and by_members not in self._obstacles:
            try:
                if (opcode, label) not in self._choices:
                    self._choices[opcode, label] = choose(config_entry(label, grid), opcode, label)
                choice = self._choices[opcode, label]
                schedule = usable_schedule(
                    choice, opcode, group, size, self._look, pair_sizes, self._stays_compact
                )
                self._obstacles[by_members if schedule.uses_ranks else by_count] = None
            except InputError as error:
                self._obstacles[by_members] = str(error).removeprefix(f"{label}: ")
        return self._obstacles.get(by_members)

    def _say(self, message: str, topic: Hashable = None) -> None:
        if (topic or message) not in self._said:
            self._said.add(topic or message)
            warn(message)
