import pytest

import parasim
from parasim import InputError, ParaSimWarning
from parasim.collectives import check
from parasim.collectives.grid import Grid
from parasim.collectives.labels import config_entry
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.study.config.algorithms import parse_algorithms
from parasim.translation.config import Translation, load_translation, translation_of_label
from parasim.translation.lower import lower
from parasim.translation.program import Kind
from parasim.workloads import collective


@pytest.mark.parametrize("opcode", sorted(COLLECTIVE_OPCODES))
@pytest.mark.parametrize("grid", [None, Grid((12,)), Grid((12,), wraps=False), Grid((3, 2), 2)], ids=str)
def test_every_collective_has_a_correct_default(opcode, grid):
    for group, size in ((tuple(range(12)), 100), ((7, 0, 2, 3, 9), 1e6)):
        choice = Translation().with_defaults(grid).choose(opcode, group, size)
        check(config_entry(choice.name, grid), opcode, group, size)


@pytest.mark.parametrize("n", [96, 128])
def test_a_switched_network_moves_the_least_bytes_in_few_messages(n):
    program = lower(collective("all-reduce", [range(n)], 1e6), Translation().with_defaults(None))
    sent = program.bytes[program.kind == Kind.SEND]
    assert (len(sent), sent.sum()) == (2 * 7 * n, pytest.approx(2 * (n - 1) * 1e6))


@pytest.mark.parametrize("opcode", ["broadcast", "reduce"])
@pytest.mark.parametrize("system", ["torus-4x4c2b4", "mesh-4x4c2b4"])
def test_a_long_rooted_collective_follows_the_grid(opcode, system):
    graph = collective(opcode, [range(32)], "1MB")
    default, blind = (
        parasim.simulate(graph, system, label).finish_s.max() for label in (None, "scatter-allgather")
    )
    assert default < blind / 2


def test_only_a_share_of_a_hierarchical_all_reduce_leaves_the_node():
    program = lower(
        collective("all-reduce", [range(24)], 2400), translation_of_label("hierarchical", Grid((6,), 4))
    )
    leaves = (program.kind == Kind.SEND) & (program.rank // 4 != program.peer // 4)
    assert program.bytes[leaves].sum() == pytest.approx(2 * 5 * 2400)
    assert (program.rank[leaves] % 4 == program.peer[leaves] % 4).all()


def test_unequal_nodes_warn_where_they_change_the_algorithm():
    with pytest.warns(ParaSimWarning, match="as nodes of 2"):
        lower(collective("all-gather", [range(6)], 600), translation_of_label("hierarchical", Grid((2,), 4)))


@pytest.mark.parametrize("n", [8, 9, 31])
def test_no_rank_of_a_double_binary_tree_sends_more_than_twice_the_vector(n):
    graph = collective("all-reduce", [range(n)], 1000)
    assert (
        parasim.simulate(graph, f"ring-{n}c1", "double-binary-tree", engine="analytic").bytes_sent.max()
        <= 2000
    )


def test_options_in_a_label_a_mapping_and_a_config_are_the_same():
    def result(*algorithm, **translation):
        return parasim.simulate(parasim.workloads.allreduce(9, 9e4), "ring-9c1", *algorithm, **translation)

    entry = {"algorithm": "sra-knomial", "radix": 3, "fragment_bytes": "30 kB"}
    by_label = result(" SRA-knomial radix=3, fragment_bytes = 30 kB")
    assert by_label.algorithms == {"all-reduce": "sra-knomial radix=3 fragment_bytes=30 kB"}
    for other in (result(entry), result(translation={"collective": {"all-reduce": entry}})):
        assert other.finish_s.tolist() == by_label.finish_s.tolist()
    assert result("sra-knomial").finish_s.tolist() != by_label.finish_s.tolist()


def test_a_study_sweeps_listed_options():
    across = ["bruck", {"algorithm": "sra-knomial", "radix": [2, 4]}]
    assert parse_algorithms({"algorithm": "hierarchical", "across": across}) == [
        "hierarchical across=bruck",
        "hierarchical across=sra-knomial across.radix=2",
        "hierarchical across=sra-knomial across.radix=4",
    ]
    assert parse_algorithms({"algorithm": "torus-ile", "dimension_widths": [4, 2]}) == [
        "torus-ile dimension_widths=[4,2]"
    ]
    for text in ("configs/My Rings.json", "sra-knomial fragment_bytes=1.5MB", "default"):
        assert parse_algorithms(text) == [text]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("sra_knomial", "Did you mean 'sra-knomial'"),
        ("sra-knomial radx=2", "Did you mean 'radix'"),
        ("sra-knomial radix=1", "radix: .* 2, not 1"),
        ("sra-knomial radix=2 radix=3", "twice"),
        ("sra-knomial depth=5", "depth: .* 4"),
        ("sra-knomial fragment_bytes=0", "greater than 0"),
        ("sra-knomial fragment_bytes=1", "1,000,000 fragments"),
        ("sra-knomial pipeline=thresh=x", "such as thresh=64k"),
        ("sra-knomial pipeline=n depth=2", "not both"),
        ("direct radix=2", "direct has no options"),
        ("double-binary-tree chunks=true", "whole number"),
        ("torus-ile", "needs a system that is a torus"),
        ("hierarchical", "ranks_per_node"),
        ("hierarchical ranks_per_node=2 within=dissemination", "make no collective"),
        ("hierarchical ranks_per_node=2 across.radix=2", "across: bruck has no options"),
    ],
)
def test_bad_labels(label, message):
    with pytest.raises(InputError, match=message):
        check(label)


def test_a_config_names_what_can_do_the_collective():
    with pytest.raises(InputError, match=r"all-to-all: bidir-ring does .* These do: bruck, direct, pairwise"):
        load_translation({"collective": {"all-to-all": {"algorithm": "bidir-ring"}}})
