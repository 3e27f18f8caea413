import textwrap
from pathlib import Path

import pytest

from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder with an awkward name."""
    path = tmp_path / "my études (1)"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def settings_of(folder):
    """Reads each text as a config file, and then the keywords as `--config`."""

    def read(*texts, **command_line):
        files = [Path(f"config{index}.yaml") for index in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return Settings.read(files, command_line)

    return read


@pytest.fixture
def series_of(settings_of):
    """Plans a small study, with some of its lists replaced."""

    def plan(**lists):
        study = "studies: {small: {systems: ring-4c1, sizes: [1kB, 2kB], algorithms: bidir-ring}}"
        return Planner().series(settings_of(study, **lists).study("small"))

    return plan
