"""Paths such as `graph.%d.pb`, which stand for a file a rank."""

import os
import re
from pathlib import Path

from parasim.errors import InputError
from parasim.io.files import PathLike

_RANK_FIELD = re.compile(r"%(?:0\d)?d")


def is_rank_pattern(path: PathLike) -> bool:
    """Whether the file's name holds `%d` (or `%04d`), which stands for a rank."""
    return bool(_RANK_FIELD.search(Path(path).name))


def rank_path(pattern: PathLike, rank: int) -> Path:
    return Path(pattern).with_name(_RANK_FIELD.sub(lambda field: field[0] % rank, Path(pattern).name))


def rank_files(pattern: PathLike) -> dict[int, Path]:
    """The files that fit a pattern such as `graph.%d.pb`, by ascending rank. There is at least one."""
    folder = Path(pattern).parent
    if not is_rank_pattern(pattern):
        raise InputError(f"{pattern}: the file's name needs %d, which stands for the rank")
    try:
        names = {path.name for path in folder.iterdir()}
    except (OSError, ValueError) as error:
        raise InputError(f"{pattern}: cannot read {folder}: {getattr(error, 'strerror', error)}") from None
    fitting = re.compile("([0-9]+)".join(map(re.escape, _RANK_FIELD.split(Path(pattern).name))))
    ranks = sorted({int(match[1]) for name in names if (match := fitting.fullmatch(name))})
    paths = {rank: path for rank in ranks if (path := rank_path(pattern, rank)).name in names}
    if not paths:
        raise InputError(f"{pattern}: no such files; the first would be {rank_path(pattern, 0)}")
    return paths


def named_file(name: str, folder: Path) -> Path:
    """A file that settings name: from the current folder, as in SuperSim, or else beside the settings."""

    def exists(path: Path) -> bool:
        return os.path.exists(rank_path(path, 0) if is_rank_pattern(path) else path)  # noqa: PTH110 (any text)

    return folder / name if exists(folder / name) and not exists(Path(name)) else Path(name)
