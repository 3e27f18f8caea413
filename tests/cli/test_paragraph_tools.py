"""The commands that made the reference files, with `parasim` in front."""

from pathlib import Path

import pytest

import parasim
from parasim.workloads import allreduce

SMALL_ALLREDUCE = "allreduce --num_proc 4 --loop_count 2 --reduction_size 65536"
STENCIL = "-n pg_27p_stencil -- {0} {0} {0} 2 0 1e-6 800 80 8 8 1e-8"


@pytest.fixture
def originals(test_data):
    return test_data / "reference/graphs"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (f"{SMALL_ALLREDUCE} --output_graph", "allreduce4/graph.textproto"),
        (f"{SMALL_ALLREDUCE} --comm_overlap --output_graph", "allreduce4_overlap/graph.textproto"),
        ("graph_converter --input_graph @allreduce4/graph.textproto --output_graph", "allreduce4/graph.pb"),
        (
            "graph_converter --enforce_postorder "
            "--input_graph @allreduce4_overlap/graph.textproto --output_graph",
            "allreduce4_overlap/postorder.textproto",
        ),
        (
            "graph_data_parallel_extender --num_replicas 6 --input_graph @allreduce4/graph.pb --output_graph",
            "allreduce4/extended6.textproto",
        ),
        (f"stencil {STENCIL.format(2)}", "stencil222/graph.textproto"),
        (f"mkpg_stencil {STENCIL.format(3)}", "stencil333.textproto"),
        ("mkss_stencil -- 4 4 4 800 80 8 8", "halo_exchange_64.csv"),
    ],
)
def test_same_bytes_as_the_original(cli, originals, arguments, expected):
    cli(*(originals / word[1:] if word[0] == "@" else word for word in arguments.split()), expected)
    assert Path(expected).read_bytes() == (originals / expected).read_bytes()


@pytest.mark.parametrize(
    ("flags", "overlap"),
    [
        ("--num_proc=3 --comm_overlap=true", True),
        ("-num_proc 3 -comm_overlap", True),
        ("-num_proc=3 --comm_overlap --nocomm_overlap", False),
        ("--num_proc 3 --comm_overlap=0", False),
        ("--num_proc 3 -nocomm_overlap", False),
    ],
)
def test_every_spelling_of_a_flag(cli, flags, overlap):
    cli("allreduce", "--output_graph=g.pb", *flags.split())
    assert parasim.load("g.pb") == allreduce(3, 2**20, overlap=overlap)


def test_a_reduction_counts_part_of_an_element_as_the_original_does(cli):
    cli("allreduce", "--reduction_size=1001", "--format_size=2", "--output_graph=g.textproto")
    assert "ops: 500.5\n" in Path("g.textproto").read_text()


@pytest.mark.parametrize(
    ("folder", "config"),
    [("allreduce4", "bidir_ring"), ("allreduce4_overlap", "bidir_ring"), ("stencil222", "dissemination")],
)
def test_translator_and_simulator_together_give_the_originals_time(cli, originals, folder, config):
    graph, config = originals / folder / "graph.textproto", originals / f"{config}.json"
    cli("graph_translator", "--input_graph", graph, "--translation_config", config)
    printed = cli("simulator", "--input_graph", "graph.0.textproto").stdout
    assert printed == (originals / folder / "simulator.0.stdout.txt").read_text()


def test_the_overlap_flag_of_the_papers_script_is_refused_with_the_right_one(cli):
    assert "--comm_overlap" in cli("allreduce", "--output_graph=g.pb", "--is_overlapped", status=2).output
