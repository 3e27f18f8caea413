import pandas as pd
import pytest

from parasim.report.sheet import Sheet


@pytest.fixture
def table_of():
    """A table of results from the columns that matter to a test."""

    def complete(rows):
        table = pd.DataFrame(rows)
        usual = {"workload": "allreduce", "system": "ring-4c1", "ranks": 4, "algorithm": "bidir-ring"}
        usual |= {"bytes": 1e3, "seed": 1, "processor": "", "overrides": "", "engine_asked": "flit"}
        table = table.assign(**{key: value for key, value in usual.items() if key not in table})
        return table if "system_family" in table else table.assign(system_family=table["system"])

    return complete


@pytest.fixture
def sheet(tmp_path):
    """Keeps its figures in `figures`, as rendering them is slow."""
    sheet = Sheet(tmp_path, "A title")
    sheet.figures = {}
    sheet.save = sheet.figures.__setitem__
    return sheet
