"""An all-to-all with a size for each pair."""

import numpy as np
import pytest

import parasim
from parasim import InputError
from parasim.api import prepare
from parasim.collectives import ScheduleError, block, check, implements
from parasim.graph.builder import Builder
from parasim.graph.individualise import individualise
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph
from parasim.graph.pair_sizes import PairSizes
from parasim.translation.config import Translation
from parasim.translation.lower import lower
from parasim.translation.program import Kind
from parasim.workloads import collective

GROUP = [4, 0, 2, 1, 3]
SIZES = np.random.default_rng(1).integers(0, 4, (5, 5)) * 1000.25
pytestmark = pytest.mark.filterwarnings("error::parasim.ParaSimWarning")


def messages(graph, algorithm=None):
    program = prepare(graph, "ring-5", algorithm, None, None)[2]
    sends = program.kind == Kind.SEND
    return sorted(zip(program.rank[sends], program.peer[sends], program.bytes[sends], strict=True))


def due(sizes=SIZES):
    return sorted((GROUP[i], GROUP[j], size) for (i, j), size in np.ndenumerate(sizes) if i != j and size)


@pytest.mark.parametrize("algorithm", [None, "direct", "pairwise"])
def test_each_pair_gets_its_own_size(algorithm):
    assert messages(collective("all-to-all", [GROUP], SIZES), algorithm) == due()
    check(algorithm or "direct", "all-to-all", GROUP, SIZES)


def test_small_sizes_get_a_default_that_honours_them():
    sizes = np.arange(64).reshape(8, 8)
    result = parasim.simulate(collective("all-to-all", [range(8)], sizes), "ring-8", engine="analytic")
    assert result.bytes_sent.tolist() == (sizes.sum(axis=1) - sizes.diagonal()).tolist()


def test_two_matrices_of_one_total_do_not_share_a_schedule():
    build = Builder()
    both = [
        build.instruction(
            "swap",
            "all-to-all",
            bytes_out=1,
            groups=(tuple(GROUP),),
            subroutines=(PairSizes.from_matrix(each).subroutine(build),),
        )
        for each in (SIZES, SIZES.T)
    ]
    assert messages(Graph("two", build.subroutine("main", both))) == sorted(due() + due(SIZES.T))


@pytest.mark.parametrize("name", ["graph.pb", "graph.textproto"])
def test_files_and_translated_graphs_keep_the_sizes(tmp_path, name):
    write_graph(collective("all-to-all", [GROUP], SIZES), tmp_path / name)
    graph = parasim.load(tmp_path / name)
    assert messages(graph) == due()
    assert (
        messages(parasim.translate(graph, {"collective": {"all-to-all": {"algorithm": "direct"}}})) == due()
    )


def test_the_ranks_graphs_must_agree():
    graphs = {
        rank: individualise(collective("all-to-all", [[0, 1]], sizes), rank)
        for rank, sizes in enumerate(([[0, 1], [2, 0]], [[0, 2], [1, 0]]))
    }
    with pytest.raises(InputError, match="ranks 0 and 1 differ in the sizes"):
        lower(graphs, Translation().with_defaults(None))


def test_an_algorithm_that_does_not_ask_is_refused_by_name():
    with pytest.raises(InputError, match="bruck cannot honour a size for each pair"):
        messages(collective("all-to-all", [GROUP], SIZES), "bruck")


@implements("all-to-all")
def relay(schedule, mistake=None):
    """Each block goes round the ring, a position at a time."""
    me, n, step = schedule.positions, schedule.n, None
    for distance in range(1, n):
        for hop in range(distance - (mistake == "stops short")):
            origin = me if mistake == "takes its own size" else (me - hop) % n
            sizes = schedule.pair_bytes[origin, (origin + distance) % n]
            step = schedule.send(me, (me + 1) % n, block(distance, n), sizes=sizes, after=step)


def test_the_checker_follows_the_size_of_a_block_that_is_passed_on():
    check(relay, "all-to-all", 5, SIZES)
    for mistake, complaint in (("takes its own size", "must carry"), ("stops short", "lacks the data")):
        with pytest.raises(ScheduleError, match=complaint):
            check({"algorithm": relay, "mistake": mistake}, "all-to-all", 5, SIZES)


@pytest.mark.parametrize(
    ("opcode", "sizes", "complaint"),
    [
        ("all-reduce", [[0, 1], [1, 0]], "only an all-to-all"),
        ("all-to-all", [[0, 1], [1]], "a row and a column"),
        ("all-to-all", [1, 2], "a row and a column"),
        ("all-to-all", [], "a row and a column"),
        ("all-to-all", [[0, -1], [1, 0]], "from member 0 to member 1"),
        ("all-to-all", [[0, 1], [np.nan, 0]], "from member 1 to member 0"),
        ("all-to-all", np.ones((3, 3)), "3 members, but a group of 2"),
        ("all-to-all", np.broadcast_to(1, (10**5, 10**5)), "more than ParaSim's limit"),
    ],
)
def test_bad_sizes_are_refused(opcode, sizes, complaint):
    with pytest.raises(InputError, match=complaint):
        collective(opcode, [[0, 1]], sizes)
