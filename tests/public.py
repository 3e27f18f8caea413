"""The `parasim` command in this process, for tests that must outlast any move of internal modules."""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

from parasim.cli import main  # the entry point that pyproject.toml names


def command(*arguments):
    """What the command prints. It must succeed."""
    printed = io.StringIO()
    with mock.patch.object(sys, "argv", ["parasim", *map(str, arguments)]), redirect_stdout(printed):
        try:
            main()
        except SystemExit as ending:
            assert not ending.code, f"parasim {' '.join(map(str, arguments))} ended with {ending.code}"
    return printed.getvalue()


def unpainted():
    """A context in which figures are saved as empty files, since painting them takes most of a command's time."""
    return mock.patch("matplotlib.figure.Figure.savefig", lambda _, file, **__: Path(file).touch())
