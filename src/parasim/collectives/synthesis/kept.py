"""Keeping what is slow to synthesise, under a digest of all that it is made from."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from parasim.arrays import IntArray
from parasim.io.files import file_lock, write_file

_MOST_BYTES = 2**26
_in_memory: dict[str, IntArray] = {}  # the one that was used last comes last
_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


@contextmanager
def shared_through(folder: Path | None) -> Iterator[None]:
    """In the block, processes with the same code share their work through this folder."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)


def kept(make: Callable[..., IntArray], *arguments: Any) -> IntArray:
    """`make(*arguments)`, which must depend on nothing else. They are numbers, arrays and tuples of these."""
    key, folder = _digest((make.__name__, arguments)), _folder.get()
    made = _in_memory.pop(key, None)
    if made is None:
        made = _from_file(folder / key, lambda: make(*arguments)) if folder else make(*arguments)
        made.flags.writeable = False
    _in_memory[key] = made
    while sum(each.nbytes for each in _in_memory.values()) > _MOST_BYTES:
        del _in_memory[next(iter(_in_memory))]
    return made


def _from_file(path: Path, make: Callable[[], IntArray]) -> IntArray:
    """Its first line is a digest of its name and the rest, so a damaged file is as good as none."""
    with file_lock(path.with_suffix(".lock")):
        with suppress(OSError):
            check, _, content = path.read_bytes().partition(b"\n")
            if check == _digest((path.name, content)).encode():
                return np.asarray(np.load(io.BytesIO(content)))
        np.save(saved := io.BytesIO(), made := make())
        write_file(path, _digest((path.name, saved.getvalue())).encode() + b"\n" + saved.getvalue())
        return made


def _digest(value: Any) -> str:
    if hasattr(value, "indptr"):  # a sparse array
        value = value.shape, value.data, value.indices, value.indptr
    elif isinstance(value, np.ndarray):
        value = value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, tuple):
        value = [_digest(each) for each in value]
    return hashlib.sha256(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()
