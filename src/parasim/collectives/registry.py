"""The algorithms by name, and the checking of their options."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from parasim.collectives import exchanges, grids, knomial, rings, trees
from parasim.errors import InputError, unknown, warn

_TWO_PHASE = ("all-reduce", "reduce-scatter", "all-gather")
_ROOTED = ("broadcast", "reduce", "gather", "scatter")
# ParaGraph lets a config give these to an algorithm that has no use for them.
_LAYOUT_OPTIONS = {"dimension_widths", "concentration", "integrated_local_exchange"}


@dataclass(frozen=True)
class Algorithm:
    """`build(schedule, **options)` writes the schedule. Its other parameters are the algorithm's options."""

    name: str
    opcodes: tuple[str, ...]
    build: Callable[..., None]

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(list(inspect.signature(self.build, eval_str=True).parameters.items())[1:])

    def checked_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        for key in given.keys() - self.parameters.keys() - _LAYOUT_OPTIONS:
            if difflib.get_close_matches(str(key).lower(), self.parameters, cutoff=0.75):
                raise unknown("option", key, self.parameters)
            warn(f"{self.name} has no option {key!r}, so it has no effect")
        options = {}
        for key, parameter in self.parameters.items():
            if key in given:
                options[key] = _checked_value(key, parameter.annotation, given[key])
            elif parameter.default is inspect.Parameter.empty:
                raise InputError(f"{self.name} needs the option '{key}'")
        return options


def _checked_value(key: str, annotation: Any, value: Any) -> Any:
    if annotation is inspect.Parameter.empty:
        return value
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{key}: {error.errors()[0]['msg']}, not {value!r}") from None


ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm("unidir-ring", _TWO_PHASE, rings.unidir_ring),
        Algorithm("bidir-ring", _TWO_PHASE, rings.bidir_ring),
        Algorithm("ring-2d-grid", _TWO_PHASE, rings.ring_2d_grid),
        Algorithm("mesh-1d", _TWO_PHASE, rings.mesh_1d),
        Algorithm("mesh-2d", _TWO_PHASE, grids.mesh),
        Algorithm("mesh-nd", _TWO_PHASE, grids.mesh),
        Algorithm("torus-2d", _TWO_PHASE, grids.torus),
        Algorithm("torus-nd", _TWO_PHASE, grids.torus),
        Algorithm("dissemination", ("all-reduce",), rings.dissemination),
        Algorithm("recursive-doubling", ("all-reduce", "all-gather", "barrier"), knomial.recursive_doubling),
        Algorithm("halving-doubling", _TWO_PHASE, knomial.halving_doubling),
        Algorithm("bruck", (*_TWO_PHASE, "all-to-all"), exchanges.bruck),
        Algorithm("direct", (*_TWO_PHASE, "all-to-all", *_ROOTED), exchanges.direct),
        Algorithm("pairwise", ("all-to-all",), exchanges.pairwise),
        Algorithm("binomial-tree", ("all-reduce", *_ROOTED, "barrier"), trees.binomial_tree),
        Algorithm("double-binary-tree", ("all-reduce", "broadcast", "reduce"), trees.double_binary_tree),
        Algorithm("chain", ("broadcast", "reduce"), trees.chain),
        Algorithm("scatter-allgather", ("broadcast", "reduce"), trees.scatter_allgather),
        Algorithm("null", ("all-reduce",), rings.null),
        Algorithm("centralized", ("barrier",), rings.centralized),
    )
}


def find_algorithm(name: object, opcode: str) -> Algorithm:
    suitable = {each.name: each for each in ALGORITHMS.values() if opcode in each.opcodes}
    if not isinstance(name, str) or name.strip().lower() not in suitable:
        raise unknown(f"{opcode} algorithm", name, suitable)
    return suitable[name.strip().lower()]
