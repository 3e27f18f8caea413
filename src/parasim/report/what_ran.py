"""What a run's row says of its algorithm: which one really ran, and whether it does the collective's job."""

import re

from parasim.collectives.labels import AUTO, split_label
from parasim.collectives.libraries.nccl.options import NCCL
from parasim.study.config.algorithms import DEFAULT_ALGORITHM, is_config_file

# How the collectives word their warnings. Stored tables hold them, so a wording is never taken out.
_WRONG = re.compile("schedules lose data|is not a correct|counts some contributions twice")
_UNCHECKED = "is not checked as"
_NULL = re.compile(r"(?:[:,] |(?:within|across)=)null(?![^\s,;])")  # which gives no warning in older tables


def is_wrong(algorithms_used: str, warnings: str) -> bool:
    return bool(_WRONG.search(warnings) or _NULL.search(algorithms_used))


def is_unchecked(warnings: str) -> bool:
    return _UNCHECKED in warnings


def is_nccl(label: str) -> bool:
    return split_label(label)[0] == NCCL


def what_ran(asked: str, algorithms_used: str) -> str:
    """The entry of `algorithms` if it ran, else the algorithms that did.

    A translation config keeps its name, as `algorithms_used` lacks its options.
    """
    used = [name for part in algorithms_used.split("; ") for name in part.partition(": ")[2].split(", ")]
    # A row adds what NCCL picked for its size, but NCCL is one rival whatever it picks.
    used = [NCCL if is_nccl(name) else name for name in used]
    if is_nccl(asked):
        has_run = NCCL in used
    else:
        has_run = bool(re.search(rf"[:,] {re.escape(asked)}(?:[,;] |$)", algorithms_used))
    if has_run or not algorithms_used or is_config_file(asked):
        return asked
    return " + ".join(dict.fromkeys(used))


def label_of(asked: str, algorithms_used: str) -> str:
    """The name of a series. An entry that only chooses algorithms stays one series, whatever it chose."""
    ran = what_ran(asked, algorithms_used)
    only_chooses = split_label(asked)[0] in (DEFAULT_ALGORITHM, AUTO)
    return asked if ran == asked or only_chooses else f"{ran} (in place of {asked})"
