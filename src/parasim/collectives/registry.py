"""The algorithms by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parasim.collectives import own
from parasim.collectives.algorithm import Algorithm, Choice
from parasim.collectives.algorithms import exchanges, grids, hierarchical, knomial, rings, sra, trees
from parasim.collectives.algorithms.in_network import IN_NETWORK, in_network
from parasim.collectives.libraries.nccl import algorithm as nccl
from parasim.collectives.libraries.nccl.layout import layout_key
from parasim.collectives.libraries.nccl.options import NCCL
from parasim.collectives.synthesis import algorithm as synthesis
from parasim.errors import InputError, located, unknown
from parasim.graph.ir import ROOTED_OPCODES

_TWO_PHASE = ("all-reduce", "reduce-scatter", "all-gather")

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
        Algorithm("dissemination", ("all-reduce", "barrier"), rings.dissemination),
        Algorithm("recursive-doubling", ("all-reduce", "all-gather", "barrier"), knomial.recursive_doubling),
        Algorithm("halving-doubling", _TWO_PHASE, knomial.halving_doubling),
        Algorithm("sra-knomial", ("all-reduce",), sra.sra_knomial),
        Algorithm("bruck", (*_TWO_PHASE, "all-to-all"), exchanges.bruck),
        Algorithm("direct", (*_TWO_PHASE, "all-to-all", *ROOTED_OPCODES), exchanges.direct),
        Algorithm("pairwise", ("all-to-all",), exchanges.pairwise),
        Algorithm("binomial-tree", ("all-reduce", *ROOTED_OPCODES, "barrier"), trees.binomial_tree),
        Algorithm("double-binary-tree", ("all-reduce", "broadcast", "reduce"), trees.double_binary_tree),
        Algorithm("chain", ("broadcast", "reduce"), trees.chain),
        Algorithm("scatter-allgather", ("broadcast", "reduce"), trees.scatter_allgather),
        Algorithm("torus-scatter-allgather", ("broadcast", "reduce"), grids.torus_scatter_allgather),
        Algorithm("mesh-scatter-allgather", ("broadcast", "reduce"), grids.mesh_scatter_allgather),
        Algorithm("hierarchical", hierarchical.OPCODES, hierarchical.hierarchical, hierarchical.opcodes_with),
        Algorithm(NCCL, nccl.OPCODES, nccl.nccl, layout_key=layout_key),
        Algorithm(IN_NETWORK, ("all-reduce",), in_network),
        Algorithm(synthesis.SYNTHESISED, synthesis.OPCODES, synthesis.synthesised),
        Algorithm("null", ("all-reduce",), rings.null),
        Algorithm("centralized", ("barrier",), rings.centralized),
    )
}
# The options that are algorithms themselves, with their defaults.
LEVELS = {"within": "direct", "across": "bruck"}


def find_algorithm(name: object, opcode: str | None = None, folder: Path = Path()) -> Algorithm:
    """A built-in algorithm or a user's own. `opcode` is what it is wanted for, if that is known."""
    if callable(name):
        return own.own_algorithm(name, opcode, folder)
    if isinstance(name, str):
        key = name.strip().lower()
        if key in ALGORITHMS:
            return ALGORITHMS[key]
        if own.is_reference(name) or key in own.registered():
            return own.own_algorithm(name.strip() if own.is_reference(name) else key, opcode, folder)
        if key.endswith(".py"):
            raise InputError(f"{name}: name the function too, as in {name}:my_algorithm")
    raise unknown(f"{opcode or 'collective'} algorithm", name, [*names_for(opcode), *own.registered()])


def names_for(opcode: str | None) -> list[str]:
    return [name for name, each in ALGORITHMS.items() if opcode in (None, *each.opcodes)]


def choose(entry: Any, opcode: str | None = None, name: str | None = None, folder: Path = Path()) -> Choice:
    """From `{"algorithm": NAME, option: value, ...}`, or from the name alone."""
    given = dict(entry) if isinstance(entry, Mapping) else {"algorithm": entry}
    if "algorithm" not in given:
        raise InputError(f'expected {{"algorithm": NAME, ...}}, not {entry!r}')
    algorithm = find_algorithm(given.pop("algorithm"), opcode, folder)
    if algorithm is ALGORITHMS["hierarchical"]:
        for level, default in LEVELS.items():
            with located(level):
                given[level] = choose(given.get(level, default), folder=folder)
    choice = Choice(name or algorithm.name, algorithm, algorithm.checked_options(given))
    if not choice.opcodes:
        raise InputError(
            f"{given['within'].name} within and {given['across'].name} across make no collective. For an "
            "all-reduce, `within` must do reduce-scatter and all-gather, or reduce and broadcast"
        )
    if opcode not in (None, *choice.opcodes):
        others = [each for each in names_for(opcode) if each != algorithm.name]
        raise InputError(
            f"{algorithm.name} does {', '.join(choice.opcodes)}, but no {opcode}. These do: {', '.join(others)}"
        )
    return choice
