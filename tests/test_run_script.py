"""scripts/run, with an interpreter that only pretends to install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FAKE_PYTHON = """#!/bin/sh
case "$1 ${2:-}" in
"-m venv") mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
"-m pip") echo "$*" >>pip.log; exit "$PIP_STATUS" ;;
"- ") exec "$REAL_PYTHON" -c "import platform, sys; $PLATFORM; exec(sys.stdin.read())" ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(Path(__file__).parents[1] / "scripts/run", tmp_path / "scripts")
    for name, text in {"pyproject.toml": "", "constraints.txt": "", "python": FAKE_PYTHON}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "python").chmod(0o755)

    def started(*command, pip_status=0, platform="pass"):
        variables = {"PYTHON": str(tmp_path / "python"), "REAL_PYTHON": sys.executable}
        variables |= {"PIP_STATUS": str(pip_status), "PLATFORM": platform}
        return subprocess.run(
            [script, *command], env=os.environ | variables, capture_output=True, text=True, check=False
        )

    return started


@pytest.mark.parametrize(
    ("platform", "advice"),
    [
        ("sys.platform = 'darwin'; platform.machine = lambda: 'x86_64'", "no wheel for Intel Macs"),
        ("sys.platform = 'linux'; sys.version_info = (3, 14, 0)", "Python 3.14. Use Python 3.11 to 3.13"),
        ("sys.platform = 'linux'; sys.version_info = (3, 12, 0)", "If it lacks a wheel"),
    ],
)
def test_a_failed_installation_says_what_to_use_and_is_tried_again(run, platform, advice):
    failed = run("echo", "ran", pip_status=1, platform=platform)
    assert (failed.returncode, failed.stdout) == (2, "")
    assert advice in failed.stderr
    assert "installing ParaSim" in run("true").stderr


def test_the_tools_are_installed_once_when_a_command_names_one(run, tmp_path):
    for word, installations in (("snakemake", 1), ("parasim", 1), ("pytest", 2), ("ruff", 2)):
        assert run("echo", word).stdout == f"{word}\n"
        lines = (tmp_path / "pip.log").read_text().splitlines()
        assert ["[dev]" in line for line in lines] == [False, True][:installations]
