"""Reading files as people save them, and writing them whole or not at all."""

import json
import math
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import charset_normalizer

from parasim.errors import InputError, ParaSimError

PathLike = str | os.PathLike[str]
_FORMULA_START = r"'*\s*[=+@-]"
SPREADSHEET_ESCAPE = re.compile(f"^'(?={_FORMULA_START})")  # what `spreadsheet_safe` adds
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the last fits any bytes, so one always fits
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)


def check_path(what: str, value: object) -> None:
    """For a path that a caller of the public interface gives."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise InputError(f"{what} must be a path, as text or a pathlib.Path, not {value!r:.60}")


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read it: {getattr(error, 'strerror', error)}") from None


def decode_text(data: bytes) -> str:
    """From UTF-8, UTF-16 with a byte order mark, or Windows-1252: the first that fits all the bytes."""
    # With no sample to look at, the library cannot judge a table of symbols to be noise, or `©` to be `Â©`.
    # A line such as `# coding: cp1252` is not heeded, as editors save files again without changing it.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, threshold=math.inf, preemptive_behaviour=False
    )
    return str(matches.best())


def read_text(path: PathLike) -> str:
    """The file's text with plain line ends.

    A Markdown code fence around all of it, as copied from a manual, becomes empty lines.
    """
    text = decode_text(read_bytes(path))
    if "\0" in text:
        raise InputError(f"{path}: not a text file")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return fenced[1] + fenced[2] if (fenced := _FENCED.fullmatch(text)) else text


def read_json(path: PathLike) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if members.setdefault(key, value) != value:
                raise InputError(f"{path}: the key {key!r} appears twice, with different values")
        return members

    with json_errors(path):
        return json.loads(read_text(path), object_pairs_hook=without_repeats)


@contextmanager
def json_errors(path: PathLike) -> Iterator[None]:
    """Turn a failure to decode the file's JSON into an InputError that names the place."""
    try:
        yield
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not JSON: {_json_cause(error)}"
        ) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not JSON that can be read: {error}") from None


def _json_cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    if after.startswith(("//", "/*", "#")):
        return "it cannot hold comments"
    if before.endswith(",") and after.startswith(("}", "]")):
        return f"remove the comma before {after[0]}"
    return "text needs plain double quotes" if after.startswith(tuple("'‘“")) else error.msg


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path, with the same extension, that takes the place of `path` if the block succeeds."""
    target = Path(path)
    if not target.name:
        raise InputError(f"{str(path)!r} does not name a file to write")
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None


def write_file(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def spreadsheet_safe(text: str) -> str:
    """A CSV cell that a spreadsheet shows as text: an apostrophe goes in front of what looks like a formula."""
    return f"'{text}" if re.match(_FORMULA_START, text) else text


@contextmanager
def file_lock(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Wait until no other process holds `path`, or fail with `refusal` if one does.

    The lock ends with its process. Where none can be had, as on some network file systems, go on.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                fcntl.flock(
                    stack.enter_context(path.open("a")), fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0)
                )
            except BlockingIOError:
                raise ParaSimError(refusal) from None
        yield
