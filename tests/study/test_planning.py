import csv
import json
import shutil
from pathlib import Path

import pytest

import parasim
from parasim.graph.io import write_graph
from parasim.io.files import write_file
from parasim.io.resources import packaged
from parasim.study import digests, layout
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.system.supersim.labels import render_settings


def keys(series):
    return {point.key for each in series for point in each.points}


def test_section4_1_holds_every_point_of_the_paper_once(folder):
    series = Planner().series(Settings.read([packaged(layout.CONFIG)]).study("section4_1"))
    points = [point for each in series for point in each.points]
    ours = [(p.columns["system"], p.columns["algorithm"], p.size, p.seed) for p in points]
    with (Path(parasim.__file__).parent / "report/paper/reference/paper_section4_1.csv").open() as file:
        paper = {(row["system"], row["algorithm"], float(row["bytes"])) for row in csv.DictReader(file)}
    assert len(paper) == 191
    assert len(ours) == len(set(ours))
    assert paper == {point[:3] for point in ours if point[1] not in ("mesh-sle", "mesh-ile")}


@pytest.mark.parametrize(
    "longer",
    [
        {"sizes": ["1kB", "2kB", "3kB", "4kB"]},
        {"seeds": [2, 1]},
        {"systems": ["ring-6c1", "ring-4c1"]},
        {"algorithms": ["bidir-ring", "unidir-ring"]},
        {"workloads": ["allreduce", {"kind": "allreduce", "loops": 2}]},
        {"overrides": [{}, {"/network/router/transfer_latency": 10}]},
        {"processors": ["TPUv3", "A100"]},
    ],
)
def test_a_longer_list_keeps_the_old_points(series_of, longer):
    old, new = keys(series_of()), keys(series_of(**longer))
    assert (len(old), len(new)) == (2, 4)
    assert old < new


def test_names_and_spellings_do_not_make_new_points(series_of):
    renamed = series_of(workloads={"kind": "allreduce", "name": "mine"}, sizes=["2000", "1e3", "1kB"])
    assert keys(renamed) == keys(series_of())
    assert len(renamed[0].points) == 2


@pytest.mark.parametrize(
    ("template", "old", "new"),
    [(layout.SYSTEM_TEMPLATE, "70", "71"), (layout.TRANSLATION_TEMPLATE, '"push"', '"PUSH"')],
)
def test_an_edited_template_makes_new_points_and_a_copy_does_not(series_of, template, old, new):
    before, text = keys(series_of()), packaged(template).read_text()
    write_file(template, text)
    assert keys(series_of()) == before
    write_file(template, text.replace(old, new))
    assert keys(series_of()).isdisjoint(before)


def test_the_content_of_input_files_counts(settings_of):
    study = "studies: {mine: {workloads: my graph.pb, algorithms: how.json, systems: net.json}}"

    def planned(size=1, algorithm="bidir-ring", latency="70"):
        write_graph(parasim.workloads.allreduce(4, size), "my graph.pb")
        write_file("how.json", json.dumps({"collective": {"all-reduce": {"algorithm": algorithm}}}))
        write_file("net.json", render_settings("ring-4c1").replace("70", latency))
        (key,) = keys(Planner().series(settings_of(study).study("mine")))
        return key

    assert planned() == planned()
    assert len({planned(), planned(size=2), planned(algorithm="unidir-ring"), planned(latency="9")}) == 4


def test_a_file_that_settings_name_counts(folder):
    def key(content):
        write_file("nets/links.csv", content)
        return digests.settings_digest({"network": {"file": "links.csv"}}, Path("nets"))

    assert key("a,b") == key("a,b") != key("a,c")


@pytest.mark.parametrize(
    ("edited", "reruns"),
    [("engines/__init__.py", True), ("errors.py", True), ("report/figures/plots.py", False)],
)
def test_which_code_makes_new_points(series_of, tmp_path, monkeypatch, edited, reruns):
    before = keys(series_of())
    copy = shutil.copytree(digests._PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / edited).write_text("# edited")
    monkeypatch.setattr(digests, "_PACKAGE", copy)
    digests.source_digest.cache_clear()
    try:
        assert (keys(series_of()) != before) == reruns
    finally:
        digests.source_digest.cache_clear()


@pytest.mark.parametrize(("processor", "picoseconds"), [("TPUv3", 1561), ("TPUv2", 2065), ("A100", 5120)])
def test_a_processor_sets_the_clocks(series_of, processor, picoseconds):
    (series,) = series_of(processors=processor)
    assert list(series.setup.system.overrides.values()) == [picoseconds] * 4


def test_a_family_is_built_at_each_rank_count(series_of):
    planned = series_of(systems=["torus-c2b4", "ring-4c1"], ranks=[8, 32])
    assert [series.setup.columns["ranks"] for series in planned] == [8, 32, 4]


def test_a_list_that_has_no_effect_is_pointed_out(series_of):
    write_graph(parasim.workloads.allreduce(4, 1), "graph.pb")
    with pytest.warns(parasim.ParaSimWarning) as caught:
        (series,) = series_of(workloads="graph.pb", ranks=[8, 16])
    assert [str(warning.message).split()[0] for warning in caught] == ["`sizes`", "`ranks`"]
    assert len(series.points) == 1


def test_rivals_on_different_workloads_of_one_name_get_a_warning(settings_of):
    text = """
        studies:
          s:
            systems: ring-4c1
            sizes: 1kB
            sweeps:
              one: {algorithms: bruck, workloads: {kind: allreduce, name: w}}
              two: {algorithms: direct, workloads: {kind: allreduce, name: w, loops: 2}}
    """
    with pytest.warns(parasim.ParaSimWarning, match="bruck.* and .*direct.* share only a name"):
        Planner().series(settings_of(text).study("s"))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"systems": "torus-c2b4"}, "needs `ranks`"),
        ({"workloads": ["allreduce", "absent.pb"]}, "absent.pb: cannot read it"),
        ({"overrides": {"/network/router/transfer_latencyy": 1}}, "transfer_latency"),
        ({"processors": "A100", "overrides": {"/simulator/channel_cycle_time": 9}}, "both the processor"),
        ({"workloads": [{"kind": "allreduce", "name": "a"}, {"kind": "reduce", "name": "a"}]}, "both called"),
    ],
)
def test_what_cannot_run_is_refused_before_any_job(series_of, lists, message):
    with pytest.raises(parasim.InputError, match=f"study 'small'.*{message}"):
        series_of(**lists)


def test_a_processor_without_a_link_speed_leaves_the_systems(series_of):
    (plain,) = series_of()
    with pytest.warns(UserWarning, match="989,3120 leaves each system its own link speed"):
        own, built_in = series_of(processors=["989,3120", "A100"])
    assert plain.setup.system == own.setup.system != built_in.setup.system
