"""Telling HLO and profiles from other files."""

import re
from pathlib import Path

from parasim.errors import InputError
from parasim.io.files import PathLike, read_text

_SIGN_OF_HLO = re.compile(
    r"^[ \t]*+(HloModule\s|ENTRY\s|module @|(ROOT +)?%?[\w.\-]++ ?= ?\w++\[[\d,]*+\]\S*+ [a-z-]++\()",
    re.MULTILINE,
)
_SNIFFED_CHARACTERS = 20_000


def is_profile(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv")


def is_hlo(path: PathLike) -> bool:
    """By the content unless the name ends in `.hlo`: XLA calls its dumps `.txt`."""
    if is_profile(path):
        return False
    try:
        return Path(path).suffix.lower() == ".hlo" or bool(
            _SIGN_OF_HLO.search(read_text(path), 0, _SNIFFED_CHARACTERS)
        )
    except InputError:
        return False
