import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from parasim.cli import convert, registry
from parasim.cli.output import print_json
from parasim.errors import DeadlockError, InputError, warn


def test_help_imports_no_command_and_no_heavy_library():
    timed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "parasim", "--help"], capture_output=True, text=True
    )
    assert "convert" in timed.stdout
    assert not [name for name in ("numpy", "protobuf", "parasim.graph") if name in timed.stderr]


@pytest.mark.parametrize("name", [*registry.COMMANDS, *registry.HIDDEN_COMMANDS, *registry.PARAGRAPH_TOOLS])
def test_every_registered_command_has_help(cli, name):
    assert f"Usage: parasim {name}" in cli(name, "--help").stdout


def test_misspelt_command_gets_a_suggestion(cli):
    assert "Did you mean 'convert'?" in cli("covert", status=2).stderr


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("bad"), 2, "Error: bad\n"),
        (DeadlockError("stuck"), 1, "Error: stuck\n"),
        (MemoryError(), 1, "Error: out of memory\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_failures_are_plain(cli, monkeypatch, error, status, message):
    def fail(**_):
        raise error

    monkeypatch.setattr(convert.command, "callback", fail)
    assert cli("convert", "a", "b", status=status).stderr == message


def test_a_warning_is_one_line(cli, monkeypatch):
    monkeypatch.setattr(convert.command, "callback", lambda **_: warn("mind this"))
    assert cli("convert", "a", "b").stderr == "Warning: mind this\n"


def test_json_is_strict(capsys):
    print_json({0: np.array([1.5, np.nan]), "n": np.int64(3), "path": Path("a")})
    assert json.loads(capsys.readouterr().out) == {"0": [1.5, None], "n": 3, "path": "a"}
