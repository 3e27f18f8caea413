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
