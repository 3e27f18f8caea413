"""The files of ParaGraph's hlo-examples repository. They have no licence, so ParaSim holds only their hashes."""

import csv
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parasim.errors import InputError, ParaSimError, unknown
from parasim.io.files import read_bytes, write_file
from parasim.study import layout

PREFIX = "hlo-examples:"
REPOSITORY = "https://github.com/paragraph-sim/hlo-examples"
COMMIT = "acff49e50730d125727ce00025add56c2339f75a"
URL = f"https://raw.githubusercontent.com/paragraph-sim/hlo-examples/{COMMIT}"
_TIMEOUT_S = 20


class Example(NamedTuple):
    path: str  # in the repository
    size_bytes: int
    sha256: str

    @property
    def local(self) -> Path:
        """Where the workflow keeps its copy."""
        return Path(layout.HLO_EXAMPLE.format(example=self.path))

    def check(self, content: bytes, source: object) -> None:
        if (found := hashlib.sha256(content).hexdigest()) != self.sha256:
            raise InputError(
                f"{source} is not the file of commit {COMMIT[:7]} of hlo-examples: "
                f"its SHA-256 is {found}, not {self.sha256}"
            )

    def in_folder(self, folder: str) -> Path:
        """The user's copy: in a clone, or saved under its name alone."""
        base = Path(folder).expanduser()
        for path in (base / self.path, base / Path(self.path).name):
            if path.is_file():
                return path
        cause = f"lacks {self.path}" if base.is_dir() else "is not a folder"
        raise InputError(f"hlo_examples_dir: {folder} {cause}. It should be a clone of {REPOSITORY}")


@cache
def examples() -> dict[str, Example]:
    with Path(__file__).with_suffix(".csv").open() as file:
        rows = list(csv.DictReader(file))
    return {row["path"]: Example(row["path"], int(row["bytes"]), row["sha256"]) for row in rows}


def named_by(path: str) -> Example | None:
    """The example that a path of the config stands for, if any: PREFIX, then the file's path or its name."""
    if not path.startswith(PREFIX):
        return None
    wanted = path.removeprefix(PREFIX).strip()
    by_name = {Path(each.path).name: each for each in examples().values()}
    if example := examples().get(wanted) or by_name.get(wanted):
        return example
    hint = str(unknown("file of hlo-examples", Path(wanted).name, by_name)).partition(" Allowed:")[0]
    raise InputError(
        f"{hint} ParaSim fetches those under 4 MiB. For another, give its path in a clone of {REPOSITORY}"
    )


def fetch(example: Example, url: str, folder: str | None) -> None:
    """Make the workflow's copy, from the user's folder if there is one. A wrong file is never written."""
    if folder:
        source: Path | str = example.in_folder(folder)
        content = read_bytes(source)
    else:
        source = f"{url.rstrip('/')}/{example.path}"
        content = _download(source, example)
    example.check(content, source)
    write_file(example.local, content)


def how_to_get(missing: Sequence[Example]) -> str:
    return "\n".join(
        [
            "Save these in one folder, and run again with `--config hlo_examples_dir=FOLDER`:",
            *(f"  {URL}/{example.path}" for example in missing),
            f"A clone will do as that folder: git clone {REPOSITORY} FOLDER && git -C FOLDER checkout {COMMIT}",
        ]
    )


def _download(url: str, example: Example) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            return bytes(response.read(example.size_bytes + 1))  # one more shows a file that is too long
    except (OSError, HTTPException, ValueError) as error:
        raise ParaSimError(f"cannot download {url}: {error}\n{how_to_get([example])}") from None
