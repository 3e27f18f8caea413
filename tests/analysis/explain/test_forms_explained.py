"""Explaining a run whose collectives are activities."""

import csv
import json
from itertools import pairwise

import pytest
from explain_cases import explained, random_run

from parasim.analysis.explain.timeline import write_timeline
from parasim.collectives.forms import Shape
from parasim.engines.runtime.instruction_log import write_log
from parasim.translation.plan import FEW_MESSAGES
from parasim.workloads import allreduce


@pytest.fixture(autouse=True)
def _all_forms_stay(monkeypatch):
    for shape in Shape:
        monkeypatch.setitem(FEW_MESSAGES, shape, 1)


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
def test_the_path_has_no_gap():
    seen = set()
    for seed in range(8):
        run = random_run(seed, "rate", "bidir-ring")
        assert (run.path[0].start_s, run.path[-1].end_s) == (0, run.result.finish_s.max())
        assert all(step.end_s == following.start_s for step, following in pairwise(run.path))
        seen |= {step.activity for step in run.path}
    assert seen >= {"transfer", "send overhead", "reduction"}


def test_the_split_the_timeline_and_the_log_name_the_form(tmp_path):
    graph = allreduce(4, 4e6, delay_s=1e-6, loops=2)
    run = explained(graph, engine="rate", algorithm="unidir-ring")
    assert [step.activity for step in run.path] == ["compute", "transfer", "transfer"] * 2
    assert run.split["transfer_s"] == pytest.approx(run.result.finish_s - 2e-6)
    assert max(link.bytes for link in run.links) == pytest.approx(2 * 6e6)

    write_timeline(run.executions, run.path, tmp_path / "timeline.json")
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "sends"] == [
        "to the ring of 4 ranks"
    ] * 16
    write_log(run.result.trace, tmp_path / "log.csv")
    with (tmp_path / "log.csv").open() as file:
        assert sum(row["instruction_name"].endswith("_send_to_group") for row in csv.DictReader(file)) == 16
