"""Seals: what a stored file held when it was made, and what it was made from.

They alone decide whether a file is current. Its age and Snakemake's metadata can only ask for more work.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from parasim.errors import warn
from parasim.io.files import PathLike, write_file
from parasim.io.reads import Reads, are_unchanged, fingerprint, reads_of
from parasim.study import layout
from parasim.study.digests import digest

_FORMAT_VERSION = 2


@dataclass(frozen=True)
class Seal:
    content: str | None
    recipe: str  # the digest of what decides the file, beside its path and the files in `reads`
    reads: Reads
    warnings: list[str]  # that its making gave


def write_checked(path: Path, values: dict[str, Any]) -> None:
    """JSON with a digest of itself and of its name, so that damage shows, and so does another file's content."""
    check = digest(path.name, json.dumps(values))
    write_file(path, json.dumps({"version": _FORMAT_VERSION, "check": check, "values": values}))


def read_checked(path: Path) -> dict[str, Any] | None:
    """A damaged file is as good as none."""
    try:
        stored = json.loads(path.read_bytes())
        expected = _FORMAT_VERSION, digest(path.name, json.dumps(stored["values"]))
        return dict(stored["values"]) if (stored["version"], stored["check"]) == expected else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def seal(path: PathLike, recipe: str = "", reads: Reads | None = None, warnings: Sequence[str] = ()) -> None:
    write_checked(_seal_file(path), asdict(Seal(fingerprint(path), recipe, reads or {}, list(warnings))))


@contextmanager
def sealing(outputs: Iterable[PathLike], recipe: str, inputs: Iterable[PathLike]) -> Iterator[None]:
    """Seal what the block writes, with its inputs as they were before."""
    reads = reads_of(inputs)
    yield
    for path in outputs:
        seal(path, recipe, reads)


def seal_of(path: PathLike) -> Seal | None:
    values = read_checked(_seal_file(path))
    return Seal(**values) if values else None


def is_intact(path: PathLike) -> bool:
    """Whether the file is as ParaSim wrote it."""
    found = seal_of(path)
    return found is not None and found.content == fingerprint(path)


def current_seal(path: PathLike, recipe: str = "") -> Seal | None:
    """The file's seal, if making the file again would give the same."""
    found = seal_of(path)
    if found and (found.content, found.recipe) == (fingerprint(path), recipe) and are_unchanged(found.reads):
        return found
    return None


def sealed_files(folder: Path) -> list[Path]:
    """Those that ParaSim wrote in `folder`, whatever has become of them."""
    return sorted(folder / each.stem for each in (folder / layout.SEALS).glob("[!.]*.seal"))


def unseal(path: PathLike) -> None:
    _seal_file(path).unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Delete a file that is as ParaSim wrote it. One that has been edited or replaced is the user's."""
    if is_intact(path):
        path.unlink(missing_ok=True)
    elif path.exists():
        warn(f"{path} is not of this run. It stays, as it is not what ParaSim wrote there")
    unseal(path)


def _seal_file(path: PathLike) -> Path:
    return Path(path).parent / layout.SEALS / f"{Path(path).name}.seal"
