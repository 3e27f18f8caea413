"""The algorithms among which a policy may choose."""

from collections.abc import Sequence
from contextlib import suppress

from parasim import limits
from parasim.collectives.algorithms.in_network import IN_NETWORK
from parasim.collectives.checking import mistake_of, usable_schedule
from parasim.collectives.grid import Grid
from parasim.collectives.labels import ALGORITHM_LABELS, LEVELS, config_entry, parse_label
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import NCCL
from parasim.collectives.policy import single_label
from parasim.collectives.registry import choose
from parasim.collectives.synthesis.algorithm import SYNTHESISED
from parasim.collectives.system_view import Viewer
from parasim.engines import takes_compact
from parasim.errors import InputError, collected_warnings
from parasim.search.tuning.libraries import LIBRARIES
from parasim.search.tuning.nccl_variants import nccl_variants
from parasim.study.config.algorithms import DEFAULT_ALGORITHM
from parasim.study.config.model import TunedCollective
from parasim.translation.config import Translation

_ANY_GRID = Grid((2, 2))
_SPELLED_BY_VARIANTS = ("torus-2d", "torus-nd", "mesh-2d", "mesh-nd")
_UNUSABLE = ("null", IN_NETWORK, "mesh-sle-published", "mesh-ile-published")
_ONLY_BY_NAME = (NCCL, SYNTHESISED)
_BUILT_IN = [
    label for label in ALGORITHM_LABELS if label not in (*_SPELLED_BY_VARIANTS, *_UNUSABLE, *_ONLY_BY_NAME)
]


def candidate_labels(opcode: str, keys: TunedCollective, layout: Layout | None = None) -> list[str]:
    """The listed algorithms that do this collective. `default` stands for all that are built in.

    On a cluster, whose `layout` is given, it stands for `nccl`, and that for all that NCCL could run.
    """
    usual = [NCCL] if layout and keys.library in (None, NCCL) else _BUILT_IN
    listed = [
        each for label in keys.algorithms for each in (usual if label == DEFAULT_ALGORITHM else [label])
    ]
    if layout:
        listed = [each for label in listed for each in nccl_variants(label, opcode, layout)]
    labels = [label for label in dict.fromkeys(map(single_label, listed)) if _may_do(label, opcode)]
    if keys.library:
        labels = [label for label in labels if LIBRARIES[keys.library].counterpart(label, opcode)]
    if not labels:
        raise InputError(
            f"none of the algorithms does {opcode}" + (f" in {keys.library}" if keys.library else "")
        )
    return labels


def _may_do(label: str, opcode: str) -> bool:
    with suppress(InputError):  # planning tells of a mistake, and knows the grid
        return opcode in choose(config_entry(label, _ANY_GRID)).opcodes
    return True


def check_candidate(
    label: str, opcode: str, ranks: int, sizes: Sequence[float], translation: Translation, engine: str
) -> None:
    """Raise InputError unless a policy that names `label` would run it, and with the right result."""
    grid, viewer = translation.grid, Viewer(translation.view)
    choice = choose(config_entry(label, grid), opcode, label)
    # A user's function may do otherwise at each size. Its choice is made anew, since one checks only so much.
    for size in sizes if choice.code_digests else sizes[-1:]:
        anew = choose(config_entry(label, grid), opcode, label)
        usable_schedule(anew, opcode, range(ranks), size, viewer, stays_compact=takes_compact(engine))


def is_usable(label: str, opcode: str, ranks: int, sizes: Sequence[float]) -> bool:
    """For a table's rows, whose system is not at hand. One that skips or spoils the work is fast."""
    name, options = parse_label(label)
    counts_twice = (name, opcode) == ("dissemination", "all-reduce") and ranks & (ranks - 1)
    if name in _UNUSABLE or options.get("as_published") or counts_twice:
        return False
    levels = [options[level] for level in LEVELS if level in options]
    if any(parse_label(level)[0] in _UNUSABLE for level in levels):
        return False
    if levels or name not in ALGORITHM_LABELS:
        with suppress(InputError), collected_warnings([]):  # it may need a grid, or a file that is elsewhere
            choice = choose(config_entry(label, None), opcode, label)
            limits.check_limit("ranks", ranks, limits.MAX_RANKS)
            checked = sizes if choice.code_digests else sizes[-1:]
            return not any(mistake_of(choice, opcode, list(range(ranks)), size) for size in checked)
    return True
