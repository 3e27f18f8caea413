"""Checking an algorithm, by its label or as a function."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from parasim import limits
from parasim.collectives.algorithm import Choice
from parasim.collectives.checker import ScheduleError, check_schedule
from parasim.collectives.labels import config_entry, label_text
from parasim.collectives.registry import choose
from parasim.collectives.schedule import Schedule
from parasim.collectives.system_view import Look, SystemView, Viewer, view_source
from parasim.errors import InputError, ParaSimWarning, unknown, warn
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.graph.pair_sizes import PairSizes, parse_collective_size
from parasim.io.units import whole_number


def check(
    algorithm: str | Callable[..., None] | Mapping[str, Any],
    opcode: str = "all-reduce",
    ranks: int | Iterable[int] = 8,
    size: float | str | ArrayLike = "1MB",
    *,
    view: SystemView | None = None,
) -> None:
    """Prove that `algorithm` performs the collective `opcode`, or raise ScheduleError with the reason.

    `algorithm` is what `parasim.simulate` takes. `ranks` is a number of ranks, or the members of one group.
    The `size` of an all-to-all may be a matrix. `view` is for an algorithm that looks at the system.
    """
    if not isinstance(opcode, str) or opcode not in COLLECTIVE_OPCODES:
        raise unknown("collective", opcode, sorted(COLLECTIVE_OPCODES))
    choice = choose(config_entry(algorithm, None), opcode, label_text(algorithm))
    group = _group_of(ranks)
    whole, pair_sizes = parse_collective_size(size)
    if pair_sizes:
        pair_sizes.check_fits(opcode, [group])
    if mistake := mistake_of(choice, opcode, group, whole, Viewer(view_source(view)), pair_sizes):
        raise ScheduleError(f"{choice.name} is not a correct {opcode} on {len(group)} ranks: {mistake}")


def mistake_of(
    choice: Choice,
    opcode: str,
    group: list[int],
    size: float,
    look: Look | None = None,
    pair_sizes: PairSizes | None = None,
) -> str | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ParaSimWarning)  # the verdict says more
        schedule = choice.schedule(opcode, group, size, look, pair_sizes)
    try:
        check_schedule(schedule)
    except ScheduleError as error:
        return str(error)
    return None


def usable_schedule(
    choice: Choice,
    opcode: str,
    group: Sequence[int],
    size: float,
    look: Look | None = None,
    pair_sizes: PairSizes | None = None,
    stays_compact: bool = False,
) -> Schedule:
    """The schedule, or an InputError. Only one that warns or is empty is in doubt, and pays for the proof."""
    with warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", ParaSimWarning)
        schedule = choice.schedule(opcode, group, size, look, pair_sizes)
    if not stays_compact:
        schedule.check_can_be_written_out()
    if doubts or not schedule.entries:
        try:
            check_schedule(schedule)
        except ScheduleError as error:
            raise InputError(f"it is not a correct {opcode} on {len(group)} ranks: {error}") from None
        except InputError as too_large:
            warn(f"{choice.name} is not checked as {opcode} on {len(group)} ranks: {too_large}")
    return schedule


def _group_of(ranks: int | Iterable[int]) -> list[int]:
    if isinstance(ranks, str) or not isinstance(ranks, Iterable):
        limits.check_limit("ranks", whole_number("ranks", ranks), limits.MAX_RANKS)
        return list(range(int(ranks)))
    group = [whole_number("a rank", rank, least=0) for rank in ranks]
    if not group or len(set(group)) < len(group):
        raise InputError(f"a group needs at least one rank, and none twice, not {group}")
    limits.check_limit("ranks", max(group) + 1, limits.MAX_RANKS)
    return group
