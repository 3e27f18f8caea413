import json
from pathlib import Path

import pytest

import parasim
from parasim.graph.io import write_graph
from parasim.workloads import allreduce, collective

SYSTEM = "torus-2x2c2b2"
GRAPH = allreduce(8, 20_000)
RING = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}


@pytest.fixture(autouse=True)
def files(cli):
    write_graph(GRAPH, "g.textproto")
    Path("ring.json").write_text(json.dumps(RING))


def simulated(cli, *arguments):
    return json.loads(cli("simulate", *arguments, "--system", SYSTEM, "--json").stdout)


@pytest.mark.parametrize("form", ["=uint=10", "=10"])
def test_simulate_gives_what_the_function_gives(cli, form):
    pointer = "/network/router/transfer_latency"
    printed = simulated(cli, "g.textproto", pointer + form, "--algorithm", "torus-ile", "--seed", 3)
    expected = parasim.simulate(GRAPH, SYSTEM, "torus-ile", seed=3, overrides={pointer: 10})
    assert printed["finish_s"] == expected.finish_s.tolist()
    assert printed["finish_max_s"] != parasim.simulate(GRAPH, SYSTEM, "torus-ile", seed=3).finish_s.max()
    assert printed["algorithms"] == {"all-reduce": "torus-ile"}


def test_simulate_for_people_names_the_algorithm_and_writes_the_log(cli):
    printed = cli(
        "simulate", "g.textproto", "--system", SYSTEM, "--translation", "ring.json", "--log", "l.%d.csv"
    )
    assert ["all-reduce", "unidir-ring"] in map(str.split, printed.stdout.splitlines())
    assert "35 kB a rank" in printed.stdout
    assert len(list(Path().glob("l.*.csv"))) == 8


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("translate g.textproto out --translation ring.json", "out/graph.%d.pb"),
        ("translate g.textproto out --algorithm unidir-ring --ext textproto", "out/graph.%d.textproto"),
        ("graph_translator --input_graph g.textproto --translation_config ring.json", "g.%d.textproto"),
        (
            "graph_translator -input_graph=g.textproto --translation_config ring.json "
            "--output_dir out --output_ext .pb --check_consecutive_natural_processor_ids",
            "out/g.%d.pb",
        ),
    ],
)
def test_translated_files_simulate_as_their_source_does(cli, command, pattern):
    cli(*command.split())
    direct = simulated(cli, "g.textproto", "--translation", "ring.json", "--engine", "analytic")
    assert simulated(cli, pattern, "--engine", "analytic")["finish_s"] == pytest.approx(direct["finish_s"])


def test_translating_over_the_files_of_more_ranks_warns(cli):
    cli("translate", "g.textproto", "out", "--system", SYSTEM)
    write_graph(allreduce(6, 8), "small.pb")
    assert "2 older files" in cli("translate", "small.pb", "out", "--algorithm", "bidir-ring").stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("translate g.textproto out", "say how to translate"),
        ("translate g.textproto out --algorithm torus-ile", "needs a system"),
        (f"simulate g.textproto --system {SYSTEM} /network/ruoter/x=1", "Did you mean 'router'"),
        (f"simulate g.textproto --system {SYSTEM} --engine flot", "Did you mean"),
        ("simulator --input_graph g.textproto", "Translate it first"),
        ("simulator --input_graph g.textproto --estimate_net_gbit 0", "above 0"),
        (
            "graph_translator --input_graph gap.pb --translation_config ring.json "
            "--check_consecutive_natural_processor_ids",
            "no rank 1",
        ),
    ],
)
def test_bad_input_exits_2(cli, command, message):
    write_graph(collective("all-reduce", [[0, 2]], 8), "gap.pb")
    assert message in cli(*command.split(), status=2).stderr


@pytest.mark.parametrize("command", ["simulate", "explain"])
@pytest.mark.parametrize("log", ["other.pb", "./links.csv"])
def test_the_log_overwrites_no_graph_and_no_input(cli, command, log):
    cli("generate", "allreduce", "g.pb", "--ranks", 2, "--size", 8)
    Path("links.csv").write_text("a,b\n")
    assert "overwrite" in cli(command, "g.pb", "--system", "links.csv", "--log", log, status=2).stderr
    assert Path("links.csv").read_text() == "a,b\n"
