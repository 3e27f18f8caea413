import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Property tests need no luck, measure no time and keep no files. Their fixtures may serve all of a test's examples.
settings.register_profile(
    "parasim",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("parasim")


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


@pytest.fixture(scope="session")
def claimed_errors():
    """The median and the largest error, in percent, in the row of the README's table that holds these words."""
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")

    def of_row(words):
        (row,) = [line for line in readme.splitlines() if line.startswith("|") and words in line]
        median, *_, largest = map(float, re.findall(r"([\d.]+)%", row))
        return median, largest

    return of_row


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
