import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def test_data():
    """The folder of other people's files, which the project does not ship."""
    folder = os.environ.get("PARASIM_TEST_DATA")
    if not folder:
        pytest.skip("PARASIM_TEST_DATA does not name the folder of third-party test files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference():
    """Figures measured on the original programs: see the README in that folder."""
    return Path(__file__).parent / "reference"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `parasim` in this process, in an empty folder, and checks its exit status."""
    from click.testing import CliRunner

    from parasim.cli.group import group

    def run(*arguments, status=0):
        outcome = CliRunner().invoke(group, [str(each) for each in arguments], catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    monkeypatch.chdir(tmp_path)
    return run
