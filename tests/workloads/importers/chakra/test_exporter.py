import json
from pathlib import Path

import pytest

import parasim
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.workloads import allreduce, collective, stencil, train
from parasim.workloads.importers.chakra.records import Node, NodeType, Trace, read_trace, write_trace
from parasim.workloads.saving import save

RING = {"collective": {"all-reduce": {"algorithm": "bidir-ring"}}}
TINY = {"layers": 4, "hidden": 64, "heads": 4, "sequence": 32, "vocabulary": 128}
DATA_SET = {"samples": 24, "file_count": 5, "file_size": 1e3, "read_rate": 1e9, "sharding": "contiguous"}
WORKLOADS = {
    "loop": lambda: allreduce(8, 10_001.5, delay_s=3.3e-7, reduction_s=2e-7, loops=3),
    "one core": lambda: allreduce(8, 1e5, loops=2, overlap=True),
    "translated": lambda: parasim.translate(allreduce(8, 1e4, reduction_s=1e-6, loops=2, overlap=True), RING),
    "uneven gather": lambda: collective("all-gather", [[5, 1, 2], [7, 3, 0]], 10_000),
    "root": lambda: collective("broadcast", [[3, 0, 1, 2, 4, 5, 6, 7]], 10_000),
    "stencil": lambda: stencil((2, 2, 2), iterations=2),
    "input": lambda: train("gpt2", 8, **TINY, **DATA_SET, epochs=2, fusion_cycle_s=1e-7),
    "pipeline": lambda: train(
        "gpt2", 8, **TINY, tensor_parallel=2, pipeline_parallel=2, shards=2, microbatches=3
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*(whole microseconds|ASTRA-sim)")


@pytest.mark.parametrize("name", WORKLOADS)
def test_export_and_import_keep_the_simulated_time(tmp_path, name):
    graph = WORKLOADS[name]()
    save(graph, tmp_path / "t.%d.et")
    copy = parasim.load(tmp_path / "t.%d.et")
    # Events of one instant may take their random draws in another order. The first system draws nothing.
    for system, order, tolerance in (
        ("singlerouter-8", "program", 1e-12),
        ("torus-2x2c2b2", "supersim", 0.01),
    ):
        before, after = (
            parasim.simulate(each, system, overrides={"send_order": order}) for each in (graph, copy)
        )
        for field in ("finish_s", "compute_s", "input_s", "bytes_sent"):
            assert getattr(after, field) == pytest.approx(getattr(before, field), rel=tolerance, abs=0)


def test_what_other_tools_read(cli):
    cli("generate", "collective", "all-gather", "g.pb", "--group", "0,2", "--group", "1,3", "--size", "1MB")
    cli("convert", "g.pb", "out/t.%d.et.gz")
    (gather,) = read_trace("out/t.1.et.gz").nodes
    assert json.loads(Path("out/t.groups.json").read_text()) == {"1": [0, 2], "2": [1, 3]}
    assert gather.type == NodeType.COLLECTIVE
    assert gather.attributes.items() >= {"comm_type": 2, "comm_size": 500_000, "pg_name": "2"}.items()
    cli("import", "out/t.%d.et.gz", "back.%d.pb", "--groups", "out/t.groups.json")
    assert parasim.load("back.%d.pb")[3].entry.instructions[0].groups == ((1, 3),)
    assert "needs %d" in cli("convert", "g.pb", "t.et", status=2).stderr


def test_rounding_is_told_and_an_edited_duration_wins(tmp_path):
    with pytest.warns(parasim.ParaSimWarning, match="is 71% of its true time"):
        save(allreduce(1, 8, delay_s=1.4e-6), tmp_path / "t.%d.et")
    trace = read_trace(tmp_path / "t.0.et")
    trace.nodes[0].micros = 50
    write_trace(trace, tmp_path / "t.0.et")
    assert parasim.load(tmp_path / "t.%d.et")[0].entry.instructions[0].seconds == 50e-6


def test_what_a_trace_cannot_hold_is_refused(tmp_path):
    build = Builder()
    branches = tuple(
        build.subroutine(name, [build.instruction(name, "delay")], probability=0.5) for name in "ab"
    )
    graph = Graph(
        "g", build.subroutine("main", [build.instruction("either", "conditional", subroutines=branches)])
    )
    for refused, cause in (
        (graph, "conditional 'either'"),
        (allreduce(8, 8, loops=10**8), "loops written out"),
    ):
        with pytest.raises(parasim.InputError, match=cause):
            save(refused, tmp_path / "t.%d.et")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["loop", "translated", "uneven gather"])
def test_only_nodes_that_astra_sim_takes(tmp_path, name):
    save(WORKLOADS[name](), tmp_path / "t.%d.et")
    for node in (node for path in tmp_path.glob("*.et") for node in read_trace(path).nodes):
        assert node.type >= NodeType.COMPUTE
        assert node.attributes["is_cpu_op"] is False
        assert node.type != NodeType.COMPUTE or {"num_ops", "tensor_size"} <= node.attributes.keys()


@pytest.mark.parametrize(
    ("opcode", "group", "flaw"),
    [
        *(
            (opcode, [0, 1], f"stops with an error at a {opcode}")
            for opcode in ("reduce", "gather", "scatter")
        ),
        ("broadcast", [0, 1], "gives it no time"),
        ("all-reduce", [0], "never ends a collective of one rank"),
    ],
)
def test_collectives_that_astra_sim_cannot_run_are_pointed_out(tmp_path, opcode, group, flaw):
    with pytest.warns(parasim.ParaSimWarning, match=f"ASTRA-sim .*{flaw}"):
        save(collective(opcode, [group], 8), tmp_path / "t.%d.et")


def test_format_1_has_its_groups_in_a_metadata_node(tmp_path):
    listing = """['[{"pg_name": "1", "ranks": [1, 0]}]']"""
    attributes = {"comm_type": 5, "comm_size": 8, "pg_name": "1", "comm_tag": 0}
    nodes = [
        Node(0, "process groups", NodeType.METADATA, [], inputs=listing),
        Node(1, "weights", NodeType.COLLECTIVE, [0], attributes),
    ]
    for rank in range(2):
        write_trace(Trace({"parasim_format": 1, "parasim_cores": 2}, nodes), tmp_path / f"t.{rank}.et")
    graph = parasim.load(tmp_path / "t.%d.et")[0]
    assert ([each.groups for each in graph.entry.instructions], graph.cores) == ([(), ((1, 0),)], 2)
    write_trace(Trace({"parasim_format": 3}, nodes), tmp_path / "t.0.et")
    with pytest.raises(parasim.InputError, match="a later ParaSim"):
        parasim.load(tmp_path / "t.%d.et")
