"""Which files a piece of work read, and whether they still hold what it saw."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from parasim.io.files import PathLike

Reads = dict[str, str | None]  # each path's fingerprint
_AMBIGUOUS = "changed while in use"
_SETTLED_S = 3  # a file system's clock may give two edits within this time the same stamp

_collectors: list[Reads] = []


def fingerprint(path: PathLike) -> str | None:
    """The digest of a file's content or of a folder's names. None if there is nothing to read."""
    try:
        status = Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            names = sorted(each.name for each in Path(path).iterdir() if each.name != "__pycache__")
            return hashlib.sha256(ascii(names).encode()).hexdigest()
        if not stat.S_ISREG(status.st_mode):
            return None
        # Unlike the time of modification, that of the last change cannot be set back.
        stamp = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
        is_settled = time.time() - status.st_ctime > _SETTLED_S
        return (_content_digest if is_settled else _content_digest.__wrapped__)(os.fspath(path), stamp)
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=2**16)
def _content_digest(path: str, _stamp: object) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def reads_of(paths: Iterable[PathLike]) -> Reads:
    return {os.fspath(path): fingerprint(path) for path in paths}


def are_unchanged(reads: Mapping[str, str | None]) -> bool:
    return all(fingerprint(path) == seen for path, seen in reads.items())


def add_reads(reads: Reads, more: Mapping[str, str | None]) -> None:
    """A file that was seen with two contents matches none."""
    for path, seen in more.items():
        if reads.setdefault(path, seen) != seen:
            reads[path] = _AMBIGUOUS


def note_reads(reads: Mapping[str, str | None]) -> None:
    for collector in _collectors:
        add_reads(collector, reads)


@contextmanager
def collected_reads(reads: Reads) -> Iterator[Reads]:
    """Add to `reads` what the block notes."""
    _collectors.append(reads)
    try:
        yield reads
    finally:
        _collectors.pop()
