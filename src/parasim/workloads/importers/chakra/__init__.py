"""Chakra execution traces, in and out. docs/chakra.md describes how they map to graphs."""

import re
from pathlib import Path

from parasim.io.files import PathLike

_NAME = re.compile(r"(.*?)(?:\.([0-9]{1,9}|%(?:0\d)?d))?\.et(?:\.gz)?", re.IGNORECASE | re.DOTALL)


def is_trace(path: PathLike) -> bool:
    return bool(_NAME.fullmatch(Path(path).name))


def name_parts(path: PathLike) -> tuple[str, str]:
    """The prefix and the rank of `<prefix>.<rank>.et`. The rank is empty if the name has none."""
    match = _NAME.fullmatch(Path(path).name)
    assert match
    return match[1], match[2] or ""
