"""Which files planning has made again. test_random_reruns.py shows that Snakemake then does so."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from reruns import DAMAGES, FOLDER, INPUTS, TABLE, planned, replace_content, run_every_job, write_input

import parasim
from parasim.io.files import write_file
from parasim.report.page.study_page import write_page
from parasim.study import layout
from parasim.study.config import hlo_examples
from parasim.study.plan.planning import Planner
from parasim.study.results import seals
from parasim.study.results.record import doubts_about
from parasim.study.results.store import PointStore
from parasim.workloads.saving import save

pytestmark = pytest.mark.filterwarnings("ignore:.*`sizes` does not apply")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("finished")):
        for name in INPUTS:
            write_input(name, 0)
        assert len(run_every_job(with_figures=True).splitlines()) == 3
        return Path.cwd()


@pytest.fixture
def table(finished, folder):
    """That of a finished study, in a copy of its folder."""
    shutil.copytree(finished, folder, dirs_exist_ok=True)
    return TABLE.read_text()


def forced():
    return planned()[1]


def small_study(**lists):
    study = {"systems": "ring-4c1", "sizes": "1kB", "engine": "analytic"} | lists
    write_file(layout.CONFIG, json.dumps({"studies": {"s": study}}))


def test_a_copy_of_a_finished_folder_needs_no_job(table):
    assert forced() == set()


@pytest.mark.parametrize("name", INPUTS)
def test_the_table_follows_an_input_there_and_back(table, name):
    for version, is_as_at_first in ((1, False), (0, True)):
        write_input(name, version)
        assert str(TABLE) in forced() or any(file.endswith(".outcomes") for file in forced())
        assert (run_every_job() == table) == is_as_at_first


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_made_again(table, damage):
    patterns = ["results/s/[!.]*", "results/.cache/rows/[!.]*", "graphs/generated/*/[!.]*"]
    patterns += [] if damage == "deleted" else ["*_configs/generated/*"]
    paths = [path for pattern in patterns for path in Path().glob(pattern)]
    assert len(paths) >= 12
    for path in paths:
        replace_content(path, DAMAGES[damage](path.read_bytes()))
    graphs = [path for path in paths if path.parts[0] == "graphs"]
    assert forced() >= {str(path) for path in paths if path not in graphs}
    run_every_job()
    assert graphs and all(map(seals.is_intact, graphs))

    for path in Path(layout.POINTS).glob("*/[!.]*"):
        replace_content(path, DAMAGES[damage](path.read_bytes()))
    assert run_every_job() == table


def test_an_older_table_is_found_out_even_with_its_own_seal(table):
    shutil.copytree(FOLDER, "older")
    write_input("mine/data.json", 1)  # the series keeps its name
    run_every_job()
    shutil.copytree("older", FOLDER, dirs_exist_ok=True)
    assert str(TABLE) in forced()


def test_one_point_cannot_pass_for_another(table):
    first, second = Path(layout.POINTS).glob("*/*.json")
    first.write_bytes(second.read_bytes())
    assert run_every_job() == table


def test_a_damaged_index_makes_a_run_that_writes_it(table):
    write_file(layout.INDEX, "<")
    assert forced() == {layout.FINISHED.format(study="s")}


def test_a_damaged_download_is_fetched_again(folder):
    name = "hlo-examples:hlo_after_optimizations_mnist_8_gpus.txt"
    small_study(workloads=name)
    write_file(path := hlo_examples.named_by(name).local, "HloModule")
    assert str(path) in forced()


@pytest.mark.parametrize("has_seals", [True, False])
def test_files_of_earlier_figures_go_and_the_users_stay(table, has_seals):
    if not has_seals:  # as ParaSim 0.1.0 left it
        shutil.rmtree(FOLDER / layout.SEALS)
    for name in ("notes.txt", "figure5.png", "table.csv"):
        write_file(FOLDER / name, "mine")
    before = {path.name for path in FOLDER.iterdir()}
    write_input(layout.CONFIG, 1)
    planned()[0].folder("s").remove_leftovers()
    assert before - {path.name for path in FOLDER.iterdir()} == {"collectives.txt", "results-summary.jsonl"}


def test_a_leftover_that_the_user_has_edited_stays(table):
    write_file(FOLDER / "collectives.txt", "my remarks")
    write_input(layout.CONFIG, 1)
    with pytest.warns(parasim.ParaSimWarning, match="collectives.txt is not of this run"):
        planned()[0].folder("s").remove_leftovers()
    assert (FOLDER / "collectives.txt").read_text() == "my remarks"


def test_old_figures_do_not_stay_beside_a_new_table(table):
    write_input("nets/latency.json", 1)
    run_every_job()
    assert [path.name for path in FOLDER.glob("[!.]*")] == [TABLE.name]


@pytest.mark.parametrize("lost", [None, layout.SEALS, layout.RECORD])
def test_report_and_explain_tell_of_a_changed_table(cli, finished, lost):
    shutil.copytree(finished, ".", dirs_exist_ok=True, ignore=lost and shutil.ignore_patterns(lost))
    assert doubts_about(FOLDER) == []
    replace_content(TABLE, DAMAGES["a digit changed"](TABLE.read_bytes()))
    assert "results.csv is not" in cli("report", "s").stderr
    assert "results.csv is not" in (FOLDER / layout.PAGE).read_text()
    if lost is None:
        assert "results.csv is not" in cli("explain", "--study", "s", "--row", 2).stderr


def test_a_released_folder_is_doubted_only_if_it_lost_a_row(folder, test_data):
    shutil.copytree(test_data / "released/results", "results")
    kept = Path("results/kept")
    assert doubts_about(kept) == doubts_about(Path("results/tune")) == []
    assert write_page(kept).path.exists()
    replace_content(kept / TABLE.name, DAMAGES["a line lost"]((kept / TABLE.name).read_bytes()))
    assert len(doubts_about(kept)) == 1


def test_tuning_deletes_only_its_own_exports(cli, monkeypatch):
    monkeypatch.setattr("parasim.search.tuning.figure.draw_winners", lambda *_: Figure())  # it takes seconds

    def tune(*systems):
        rows = [f"{system},4,1000,{name},{time}" for system in systems for time, name in enumerate(names, 1)]
        write_file("times.csv", "\n".join(["system,ranks,bytes,algorithm,time_s", *rows]))
        cli("tune", "--table", "times.csv")
        return {path for path in Path("results/tune/exports").rglob("[!.]*.*") if path.suffix != ".seal"}

    names = ["unidir-ring", "recursive-doubling"]
    first = tune("a", "b")
    write_file(mine := Path("results/tune/exports/mine", min(first).name), "mine")
    second = tune("c")
    assert mine in second and len(second) == len(first) / 2 + 1 and not first & second


def test_a_row_has_the_same_warnings_whatever_was_stored_before(folder):
    write_file("net.txt", "leaf0 spine0\nleaf1 spine0\n")
    write_file("wrong.py", "def f(s):\n    s.send(0, 1)")
    small_study(systems="net.txt", algorithms="wrong.py:f", sizes=[1, 2], seeds=[1, 2], engine="flow")
    rows = run_every_job()
    assert rows.count("is not a correct all-reduce") == rows.count("is marked as a rank") == 4


def test_the_rank_of_a_file_is_an_input(series_of):
    def key(**lists):
        return series_of(**lists)[0].setup.key

    save(parasim.workloads.allreduce(2, 8), "step.%d.et")
    before = key(workloads="step.%d.et")
    Path("step.1.et").rename("step.2.et")
    assert key(workloads="step.%d.et") != before


def test_a_program_that_a_killed_run_left_follows_its_data_too(table):
    write_input("mine/data.json", 1)
    shutil.rmtree(layout.POINTS)
    assert list(Path(layout.CACHE).glob("jobs/*.programs/*/*.npz"))
    assert run_every_job() != table
    series = planned()[0].planned["s"][0]
    assert PointStore().stored(series.points[0])
    assert seals.current_seal(layout.ROWS.format(study="s"), planned()[0].folder("s").table_recipe)


HUNDRED = list(range(1, 101))
OVERRIDES = [{"cores": number} for number in range(1, 1001)]


@pytest.mark.parametrize(
    ("study", "count"),
    [
        (
            {
                "workloads": {"kind": "stencil"}
                | dict.fromkeys(["iterations", "face_size", "edge_size", "corner_size"], HUNDRED)
            },
            "100,000,000",
        ),
        (
            {
                "workloads": {"kind": "stencil"}
                | dict.fromkeys(["iterations", "face_size", "edge_size"], HUNDRED),
                "seeds": [1, 2],
            },
            "2,000,000",
        ),
        (
            {"overrides": OVERRIDES, "sweeps": {"a": {"overrides": OVERRIDES}}, "sizes": HUNDRED},
            "100,000,000",
        ),
        (
            {
                "systems": "torus-c2b4",
                "ranks": HUNDRED,
                "sizes": HUNDRED,
                "seeds": HUNDRED,
                "sweeps": {"a": {}, "b": {}},
            },
            "2,000,000",
        ),
    ],
)
def test_too_many_points_are_refused_from_their_count(settings_of, study, count):
    settings = settings_of(json.dumps({"systems": "ring-4", "studies": {"s": study}}))
    with pytest.raises(parasim.InputError, match=f"study 's': {count} points are more than"):
        Planner().series(settings.study("s"))
