import json

import pandas as pd
import pytest

from parasim.report.figures.output import FigureFolder
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore
from parasim.study.results.table import aggregate, read_results
from parasim.study.run.stages import Bench


@pytest.fixture(scope="session")
def table_of():
    """A table of results from the columns that matter to a test."""

    def complete(rows):
        table = pd.DataFrame(rows)
        usual = {"workload": "allreduce", "system": "ring-4c1", "ranks": 4, "algorithm": "bidir-ring"}
        usual |= {
            "bytes": 1e3,
            "seed": 1,
            "processor": "",
            "overrides": "",
            "faults": "",
            "engine_asked": "flit",
        }
        for column, other in (("finish_mean_s", "finish_max_s"), ("finish_max_s", "finish_mean_s")):
            usual[column] = table.get(other)
        table = table.assign(**{key: value for key, value in usual.items() if key not in table})
        return table if "system_family" in table else table.assign(system_family=table["system"])

    return complete


@pytest.fixture
def results_of(tmp_path, monkeypatch):
    """Runs a small study in this process, and gives its results.csv."""
    monkeypatch.chdir(tmp_path)

    def run(**lists):
        study = {"systems": "ring-6", "sizes": "100kB", "engine": "flow"} | lists
        (tmp_path / "config.yaml").write_text(json.dumps({"studies": {"s": study}}))
        rows = []
        for series in Planner().series(Settings.read([tmp_path / "config.yaml"]).study("s")):
            bench = Bench(series.setup)
            rows += [PointStore().row(point, bench) | {"sweeps": ""} for point in series.points]
        (tmp_path / "series.json").write_text(json.dumps(rows))
        aggregate([tmp_path / "series.json"], tmp_path / "results.csv")
        return read_results(tmp_path / "results.csv")

    return run


@pytest.fixture
def output(tmp_path):
    """Keeps its figures in `figures`, as rendering them is slow."""
    output = FigureFolder(tmp_path, "A title")
    output.figures = {}
    output.save = output.figures.__setitem__
    return output
