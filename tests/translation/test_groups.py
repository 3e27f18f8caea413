"""Groups, grids and sizes on which ParaGraph's translator is silently wrong or aborts."""

import pytest

import parasim
from parasim import InputError, ParaSimWarning
from parasim.collectives import check
from parasim.errors import collected_warnings
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.workloads import collective

S = 7200
pytestmark = pytest.mark.filterwarnings("error::parasim.ParaSimWarning")


def run(opcode, groups, system, label, size=S, reduction_s=0.0):
    return parasim.simulate(collective(opcode, groups, size, reduction_s), system, label, engine="analytic")


@pytest.mark.parametrize("label", ["mesh-1d", "mesh-sle", "mesh-ile"])
def test_meshes_lose_no_bytes(label):
    assert run("all-reduce", [range(24)], "mesh-4x3c2", label).bytes_sent.sum() == pytest.approx(2 * 23 * S)


def test_the_end_of_a_line_sends_every_other_share_in_a_reduce_scatter():
    assert (
        run("reduce-scatter", [range(6)], "ring-6c1", "mesh-1d").bytes_sent[[0, 5]].tolist()
        == [5 * S / 6] * 2
    )


def test_schedules_warn_only_where_the_result_is_wrong():
    with pytest.warns(ParaSimWarning, match="lose data"):
        assert run("all-reduce", [range(6)], "mesh-3x2c1", "mesh-sle-published").bytes_sent.sum() < 2 * 5 * S
    with pytest.warns(ParaSimWarning, match="twice"):
        run("all-reduce", [range(6)], "ring-6c1", "dissemination")
    assert run("all-reduce", [range(8)], "mesh-2x2c2", "mesh-sle-published").bytes_sent.sum() == 2 * 7 * S
    run("all-reduce", [[0, 1], [3, 4]], "mesh-3x2c1", "mesh-ile-published")
    run("all-reduce", [range(4)], "ring-6c1", "dissemination")
    run("barrier", [range(6)], "ring-6c1", "dissemination")


@pytest.mark.parametrize("opcode", ["reduce-scatter", "all-gather", "all-reduce"])
@pytest.mark.parametrize(
    "group", [[0, 4, 8, 12], [0, 1, 4, 5, 8, 9, 12, 13]], ids=["one a node", "half a node"]
)
def test_a_separate_local_exchange_takes_part_of_a_node(opcode, group):
    phases = 2 if opcode == "all-reduce" else 1
    sent = run(opcode, [group], "torus-2x2c4", "torus-sle").bytes_sent[group]
    assert sent == pytest.approx(phases * S * (1 - 1 / len(group)))
    check("torus-sle dimension_widths=2x2 concentration=4", opcode, group)


@pytest.mark.parametrize(
    ("label", "group", "message"),
    [
        ("torus-sle", [0, 3], "does not fit"),
        ("mesh-ile", [0, 1, 2], "does not fit"),
        ("torus-ile dimension_widths=2x2", range(8), "rank 7 is outside"),
        ("ring-2d-grid dimension_widths=2x2", range(8), "rank 7 is outside"),
    ],
)
def test_a_group_that_does_not_fit_the_grid_is_refused(label, group, message):
    with pytest.raises(InputError, match=message):
        run("all-reduce", [group], "torus-2x4c1", label)


def test_only_members_reduce_and_only_their_share_even_of_an_empty_vector():
    result = run("all-reduce", [[0, 1, 4, 5]], "torus-4x2c1", "torus-sle", size=0, reduction_s=1.0)
    assert result.compute_s[:6].tolist() == pytest.approx([0.75, 0.75, 0, 0, 0.75, 0.75])


@pytest.mark.parametrize(("name", "group"), [("null", [0, 1]), ("dissemination", [0])])
def test_an_all_reduce_without_messages_leaves_nothing_to_translate(name, group):
    with collected_warnings([]) as warnings:
        graphs = parasim.translate(
            collective("all-reduce", [group], S, 1.0), {"collective": {"all-reduce": {"algorithm": name}}}
        )
    assert any("not a correct all-reduce" in warning for warning in warnings) == (name == "null")
    assert all(each.subroutines for each in graphs[0].entry.walk() if each.opcode == "all-reduce")
    result = parasim.simulate(graphs, "ring-4c1", engine="analytic")
    assert (result.finish_s.max(), result.bytes_sent.sum(), result.algorithms) == (0, 0, {})


@pytest.mark.parametrize("label", ["unidir-ring", "bidir-ring", "mesh-1d", "ring-2d-grid", "torus-sle"])
def test_a_group_of_one_beside_others(label):
    assert run("all-reduce", [[0, 1], [2]], "torus-2x2c1", label).bytes_sent[:3].tolist() == [S, S, 0]


@pytest.mark.parametrize("label", ["torus-sle", "mesh-ile", "ring-2d-grid"])
@pytest.mark.parametrize("widths", ["1x6", "6x1", "3x2"])
def test_grids_of_width_one_or_odd_width(label, widths):
    label += f" dimension_widths={widths}"
    assert run("all-gather", [range(6)], "ring-6c1", label).bytes_sent.sum() == pytest.approx(5 * S)
    check(label, ranks=6)


@pytest.mark.parametrize(("columns", "rows"), [(3, 4), (4, 3), (3, 5)])
def test_the_ring_on_a_grid_passes_between_neighbours(columns, rows):
    entry = {"algorithm": "ring-2d-grid", "dimension_widths": [columns, rows]}
    graphs = parasim.translate(
        collective("all-gather", [range(columns * rows)], S), {"collective": {"all-gather": entry}}
    )
    for rank, graph in graphs.items():
        for (peer,) in {each.groups[0] for each in graph.entry.walk() if each.opcode == "send-start"}:
            across, up = abs(rank % columns - peer % columns), abs(rank // columns - peer // columns)
            assert min(across, columns - across) + min(up, rows - up) == 1


def test_a_graph_without_communication_is_written(tmp_path):
    build = Builder()
    graph = Graph("alone", build.subroutine("main", [build.instruction("work", "delay", seconds=2.0)]))
    parasim.translate(graph, {}).write(tmp_path, ext=".pb")
    assert [each.seconds for each in parasim.load(tmp_path / "graph.0.pb").entry.walk()] == [2.0]
