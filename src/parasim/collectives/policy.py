"""A policy file: which algorithm to take for a collective, by system, rank count and size."""

import json
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from parasim.collectives.labels import AUTO, label_text, parse_label
from parasim.errors import InputError, unknown
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.io.files import PathLike, read_json
from parasim.io.units import parse_size, whole_number

POLICY_VERSION, VERSION_WITH_NODES = 1, 2
DEFAULT_POLICY = "results/tune/policy.json"
ANY_SYSTEM = "*"
PolicyKind = Literal["static", "random", "round-robin", "decision-tree", "random-forest"]
TAKING_TURNS = ("random", "round-robin")  # the kinds that have a list of algorithms and no rules
_SIZED_LABEL = re.compile(r"([a-z]+)-[0-9x]+((?:[ctb][0-9]+)*)")
_INNERMOST = re.compile(r"\{\n[^{}\[\]]*?\n *\}|\[\n[^{}\[\]]*?\n *\]")


def single_label(text: str) -> str:
    if parse_label(text)[0] == AUTO:
        raise InputError(f"a policy cannot choose {AUTO}")
    return label_text(text)


def known_opcode(name: str) -> str:
    """The opcode, also from the spellings of the libraries, such as `AllReduce` or `reduce_scatter`."""
    by_letters = {opcode.replace("-", ""): opcode for opcode in COLLECTIVE_OPCODES} | {"bcast": "broadcast"}
    if (letters := re.sub(r"^mpi_|[-_ ]", "", name.lower())) not in by_letters:
        raise unknown("collective", name, sorted(COLLECTIVE_OPCODES))
    return by_letters[letters]


_Label = Annotated[str, AfterValidator(single_label)]
_Ranks = Annotated[int, BeforeValidator(lambda value: whole_number("a rank count", value))]
_Bytes = Annotated[int, BeforeValidator(lambda value: round(parse_size(value)))]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Rule(_Part):
    from_ranks: _Ranks = 1
    from_bytes: _Bytes = 0
    algorithm: _Label


class Region(NamedTuple):
    """Where one rule holds. Both ends are included, and None is no limit."""

    from_ranks: int
    to_ranks: int | None
    from_bytes: int
    to_bytes: int | None
    algorithm: str


class SystemRules(_Part):
    """A rule holds up to the next one. The `tuned_` keys tell what the rules rest on."""

    tuned_on: list[str] = []
    tuned_ranks: list[_Ranks] = []
    tuned_nodes: list[_Ranks] = []  # on a cluster: for each of `tuned_ranks`, the nodes as NCCL counts them
    tuned_bytes: tuple[_Bytes, _Bytes] | None = None
    rules: Annotated[list[Rule], Field(min_length=1)]

    @model_validator(mode="after")
    def _covers_everything_once(self) -> Self:
        if self.tuned_nodes and len(self.tuned_nodes) != len(self.tuned_ranks):
            raise InputError("tuned_nodes needs a count for each of tuned_ranks")
        starts = [(rule.from_ranks, rule.from_bytes) for rule in self.rules]
        if starts[0] != (1, 0):
            raise InputError("the first rule must have from_ranks 1 and from_bytes 0")
        for number, (before, after) in enumerate(pairwise(starts), 2):
            if after <= before:
                raise InputError(f"rule {number} is out of order: sort by from_ranks, then by from_bytes")
            if after[0] > before[0] and after[1]:
                raise InputError(
                    f"rule {number} is the first from {after[0]} ranks, so it needs from_bytes 0"
                )
        return self

    def suits(self, ranks: int, nodes: int) -> bool:
        """Whether a group lies on its nodes as a tuned one did: on one, or on several with as many ranks each."""
        tuned = zip(self.tuned_ranks, self.tuned_nodes, strict=True)
        return any(
            nodes == their_nodes == 1
            or (min(nodes, their_nodes) > 1 and ranks * their_nodes == their_ranks * nodes)
            for their_ranks, their_nodes in tuned
        )

    def algorithm(self, ranks: int, size: float) -> str:
        fitting = (
            rule for rule in reversed(self.rules) if rule.from_ranks <= ranks and rule.from_bytes <= size
        )
        return next(fitting).algorithm

    def regions(self) -> Iterator[Region]:
        bands = [list(rules) for _, rules in groupby(self.rules, key=lambda rule: rule.from_ranks)]
        for band, to_ranks in zip(
            bands, [*(each[0].from_ranks - 1 for each in bands[1:]), None], strict=True
        ):
            for rule, to_bytes in zip(band, [*(each.from_bytes - 1 for each in band[1:]), None], strict=True):
                yield Region(rule.from_ranks, to_ranks, rule.from_bytes, to_bytes, rule.algorithm)


class CollectivePolicy(_Part):
    policy: PolicyKind = "decision-tree"
    metric: str | None = None
    systems: dict[str, SystemRules] = {}
    algorithms: list[_Label] = []
    seed: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        needed, other = (
            ("algorithms", "systems") if self.policy in TAKING_TURNS else ("systems", "algorithms")
        )
        if not getattr(self, needed) or getattr(self, other):
            raise InputError(f"a {self.policy} policy needs `{needed}`, and takes no `{other}`")
        return self

    @property
    def labels(self) -> list[str]:
        ruled = [rule.algorithm for each in self.systems.values() for rule in each.rules]
        return list(dict.fromkeys([*self.algorithms, *ruled]))

    def rules_for(self, system: str | None) -> SystemRules | None:
        """Those of that name, else of the system's family, else for any system. Unnamed, the only ones."""
        if system is None:
            return (
                next(iter(self.systems.values())) if len(self.systems) == 1 else self.systems.get(ANY_SYSTEM)
            )
        families = [each for name, each in self.systems.items() if name not in each.tuned_on]
        matches = (
            self.systems.get(system),
            *(each for each in families if system in each.tuned_on),
            self.systems.get(_family_of(system)),
            *(each for each in families if _family_of(system) in map(_family_of, each.tuned_on)),
            self.systems.get(ANY_SYSTEM),
        )
        return next(filter(None, matches), None)


def _family_of(system: str) -> str:
    """A system's label without its size: torus-c2b4 for torus-4x4c2b4, and a cluster without its nodes."""
    if not (match := _SIZED_LABEL.fullmatch(system)):
        return re.sub(r" nodes=\d+", "", system)
    kind, details = match.groups()
    return f"{kind}-" + (re.sub(r"c\d+", "", details) if kind == "singlerouter" else details)


class Policy(_Part):
    version: int
    collectives: dict[Annotated[str, AfterValidator(known_opcode)], CollectivePolicy]

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.collectives.values() for name in each.systems))

    def knows(self, system: str) -> bool:
        """Whether a collective has rules for it. A policy that only takes turns holds on any system."""
        return not self.systems or any(each.rules_for(system) for each in self.collectives.values())

    def text(self) -> str:
        """JSON with a rule a line."""
        values = self.model_dump(exclude_unset=True, exclude_none=True)
        indented = json.dumps(values, indent=2, ensure_ascii=False)
        return (
            _INNERMOST.sub(lambda part: json.dumps(json.loads(part[0]), ensure_ascii=False), indented) + "\n"
        )


def read_policy(path: PathLike) -> Policy:
    values = read_json(path)
    if not isinstance(values, dict) or not {"version", "collectives"} <= values.keys():
        raise InputError(f"{path}: not a policy, which has the keys 'version' and 'collectives'")
    if values["version"] not in (POLICY_VERSION, VERSION_WITH_NODES):
        raise InputError(
            f"{path}: this ParaSim reads policies of version {POLICY_VERSION} or {VERSION_WITH_NODES}, "
            f"not {values['version']!r:.60}"
        )
    try:
        return Policy.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{path}: {_message(error.errors()[0])}") from None


def _message(error: Any) -> str:
    steps = [
        f"item {step + 1}" if isinstance(step, int) else step for step in error["loc"] if step != "[key]"
    ]
    causes = {"missing": "this key is required", "extra_forbidden": "a policy has no such key"}
    cause = error.get("ctx", {}).get("error") or causes.get(error["type"])
    return ": ".join([*steps, str(cause or f"{error['msg']}, not {error['input']!r:.60}")])
