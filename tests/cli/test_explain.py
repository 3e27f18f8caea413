import csv
import json
from pathlib import Path

import pytest
from study_jobs import run_jobs

from graphs import graph_of, message
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results import table

STUDY = """
studies:
  small: {systems: ring-4c1, sizes: [1kB, 20kB], algorithms: [bidir-ring, unidir-ring], engine: analytic}
"""


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def study(cli):
    """The rows of a study's results.csv, as its jobs write them."""
    Path("config").mkdir()
    Path("config/config.yaml").write_text(STUDY)
    files = [run_jobs(*Planner().series(Settings.of_folder().study("small")))]
    table.aggregate(files, "results/small/results.csv")
    return rows_of("results/small/results.csv")


def test_it_gives_the_numbers_of_simulate_and_keeps_names_as_text(cli):
    build = Builder()
    work = build.instruction("=1+1", "delay", seconds=1e-6)
    write_graph(graph_of(build, [work, *message(build, 0, 5, 30_000, [work])]), "$a_$ é.pb")
    arguments = ("$a_$ é.pb", "/network/router/transfer_latency=50", "--system", "torus-3x3b2", "--seed", 4)
    simulated = json.loads(cli("simulate", *arguments, "--json").stdout)
    explained = json.loads(
        cli("explain", *arguments, "--json", "--output", "my files", "--log", "l.csv").stdout
    )
    assert {key: explained[key] for key in simulated} == simulated
    assert explained["critical_path_s"] == pytest.approx(simulated["finish_max_s"])
    assert "'=1+1" in [row["instruction"] for row in rows_of("my files/critical_path.csv")]
    assert [float(row["finish_s"]) for row in rows_of("my files/ranks.csv")] == simulated["finish_s"]
    assert rows_of("my files/links.csv")[0]["link"] == explained["links"][0]["link"]
    assert Path("my files/links.png").read_bytes().startswith(b"\x89PNG")
    assert rows_of("l.csv")

    printed = cli(
        "explain", "$a_$ é.pb", "--system", "ring-6", "--engine", "analytic", "--output", "my files"
    )
    assert "=1+1" in printed.stdout
    assert not list(Path("my files").glob("links.*"))


def test_a_run_that_takes_no_time_has_an_empty_path(cli):
    build = Builder()
    write_graph(graph_of(build, [build.instruction("nothing", "null")]), "idle.pb")
    explained = json.loads(cli("explain", "idle.pb", "--system", "singlerouter-1", "--json").stdout)
    assert (explained["critical_path_s"], explained["critical_path"]) == (0, [])
    assert {link["utilisation"] for link in explained["links"]} == {0}


def test_a_point_of_a_study_has_the_numbers_of_its_row(cli, study):
    for number, row in enumerate(study, 1):
        selectors = (
            f"Algorithm={row['algorithm'].upper()}",
            f"size={int(row['bytes']) / 1000} kB",
            "system=ring-4",
        )
        for choice in (("--row", number), selectors):
            outcome = cli("explain", "--study", "small", *choice, "--json")
            assert json.loads(outcome.stdout)["finish_max_s"] == float(row["finish_max_s"])
            assert not outcome.stderr


def test_a_table_that_no_longer_fits_the_config_is_pointed_out(cli, study):
    path = Path("results/small/results.csv")
    path.write_text(path.read_text().replace(study[0]["finish_max_s"], "1"))
    assert "has 1 s for this point" in cli("explain", "--study", "small", "--row", 1).stderr
    assert (
        "no point of"
        in cli("explain", "--study", "small", "--row", 1, "--config", "sizes=5kB", status=2).stderr
    )


def test_bad_input_is_named(cli, study):
    cli("generate", "allreduce", "a.pb", "--ranks", 4, "--size", "1kB")
    for arguments, cause in {
        "": "give a SOURCE and --system",
        "a.pb --system ring-4 --row 1": "need --study",
        "a.pb --system ring-4 --timeline-ranks 2-4": "ranks 0 to 3",
        "a.pb --system ring-4 --timeline-ranks x": "rising spans",
        "a.pb --system ring-4 --engine supersim": "a timeline, which the supersim engine lacks",
        "--study smal": "Did you mean 'small'",
        "--study small": "bytes=1kB | 20kB",
        "--study small bytes=2kB": "There is bytes=1kB | 20kB",
        "--study small colour=red": "unknown column",
        "--study small 3": "expected COLUMN=VALUE",
        "--study small --row 5": "rows 1 to 4",
        "--study small --row 1 seed=1": "not both",
        "--study small --row 1 --seed 1": "--seed does not go with --study",
    }.items():
        assert cause in cli("explain", *arguments.split(), status=2).stderr
