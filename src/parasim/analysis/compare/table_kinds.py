"""Telling a table of measurements from a benchmark's log."""

import re
from collections.abc import Sequence
from pathlib import Path

from parasim.errors import InputError
from parasim.io.files import read_text

# The kinds of table, each with titles of which any two tell it.
RUNS, COLLECTIVES = "training runs", "collectives"
_TELLING_TITLES = {
    RUNS: {"steps", "gpuspernode", "nvlinkdomain", "ffnhidden", "seqlen", "globalbatch", "microbatch"},
    COLLECTIVES: {"curve", "gpuspernode", "timeus"},
}
_MOST_TITLE_LINES = 50


def kind_of_tables(paths: Sequence[str]) -> str | None:
    """None if the files are logs."""
    kinds = {path: _kind_of_table(path) for path in paths}
    kind = next(filter(None, kinds.values()), None)
    if others := [path for path in paths if kinds[path] != kind]:
        raise InputError(f"{others[0]} is not a table of {kind}, as another file is. Compare them apart")
    return kind


def _kind_of_table(path: str) -> str | None:
    """By its header, whatever its name. A pipe cannot be read twice, so it is taken for a log."""
    lines = read_text(path).splitlines()[:_MOST_TITLE_LINES] if Path(path).is_file() else []
    headers = (re.split(r"[,;\t|]", re.sub(r"[^a-z,;\t|]", "", line.lower())) for line in lines)
    kinds = (
        kind
        for titles in headers
        for kind, telling in _TELLING_TITLES.items()
        if len(telling & {*titles}) > 1
    )
    return next(kinds, None)
