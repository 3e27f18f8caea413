"""The algorithms among which a policy may choose."""

from contextlib import suppress

from parasim.collectives.grid import Grid
from parasim.collectives.in_network import IN_NETWORK
from parasim.collectives.labels import ALGORITHM_LABELS, config_entry, parse_label
from parasim.collectives.policy import single_label
from parasim.collectives.registry import choose
from parasim.errors import InputError
from parasim.study.algorithms import DEFAULT_ALGORITHM
from parasim.study.config import TunedCollective
from parasim.tuning.libraries import LIBRARIES

_ANY_GRID = Grid((2, 2))
_SPELLED_BY_VARIANTS = ("torus-2d", "torus-nd", "mesh-2d", "mesh-nd")
_UNUSABLE = ("null", IN_NETWORK, "mesh-sle-published", "mesh-ile-published")
_BUILT_IN = [label for label in ALGORITHM_LABELS if label not in (*_SPELLED_BY_VARIANTS, *_UNUSABLE)]


def candidate_labels(opcode: str, keys: TunedCollective) -> list[str]:
    """The listed algorithms that do this collective. `default` stands for all that are built in."""
    listed = [
        each for label in keys.algorithms for each in (_BUILT_IN if label == DEFAULT_ALGORITHM else [label])
    ]
    labels = [label for label in dict.fromkeys(map(single_label, listed)) if _may_do(label, opcode)]
    if keys.library:
        labels = [label for label in labels if LIBRARIES[keys.library].counterpart(label, opcode)]
    if not labels:
        raise InputError(
            f"none of the algorithms does {opcode}" + (f" in {keys.library}" if keys.library else "")
        )
    return labels


def _may_do(label: str, opcode: str) -> bool:
    with suppress(InputError):  # planning tells of a fault, and knows the grid
        return opcode in choose(config_entry(label, _ANY_GRID)).opcodes
    return True


def is_usable(label: str, opcode: str, ranks: int) -> bool:
    """Not if it is known to skip or spoil the work, which makes it fast, or if it has no schedule."""
    name, options = parse_label(label)
    counts_twice = (name, opcode) == ("dissemination", "all-reduce") and ranks & (ranks - 1)
    return not (name in _UNUSABLE or options.get("as_published") or counts_twice)
