"""In what order a trace runs. A link of `singlerouter` carries 82 MB in a millisecond."""

import pytest
from chakra_nodes import all_reduce, finish_us, message, work

import parasim
from parasim.analysis.explain.explanation import explain_program
from parasim.graph.resources import resource_names
from parasim.system.loading import load_system
from parasim.translation.config import Translation
from parasim.translation.lower import lower
from parasim.workloads.importers.chakra.records import NodeType
from parasim.workloads.saving import save

pytestmark = pytest.mark.filterwarnings("error::parasim.ParaSimWarning")


def pipeline(stages=4, microbatches=8):
    """Numbered microbatch by microbatch, with only the true dependencies."""
    for stage in range(stages):
        nodes = []
        for first in range(0, 6 * microbatches, 6):
            forward, backward = work(first, 1000), work(first + 1, 1000, first)
            nodes += [forward, backward]
            for number, peer, user, maker in (
                (first + 2, stage - 1, forward, backward),
                (first + 4, stage + 1, backward, forward),
            ):
                if 0 <= peer < stages:
                    nodes.append(message(number, NodeType.RECV, 4096, comm_src=peer))
                    nodes.append(message(number + 1, NodeType.SEND, 4096, maker.id, comm_dst=peer))
                    user.data_deps.append(number)
        yield nodes


def data_parallel_step(layers=8):
    """Numbered layer by layer, so the all-reduce that is ready last has the lowest id."""
    nodes = []
    for first in range(0, 3 * layers, 3):
        forward = work(first, 1000, *[first - 3] * (first > 0))
        backward = work(first + 1, 1000, first, *[first + 4] * (first + 3 < 3 * layers))
        nodes += [forward, backward, all_reduce(first + 2, first + 1, comm_size=82_000_000)]
    return nodes


def pytorch_steps(keeps_waits):
    """The host's ops form a chain, and each launches a kernel: backward, all-reduce and update, twice."""
    nodes = []
    for first in (0, 6):
        nodes += [
            work(n, 5, *[n - 2] * (n > 0), is_cpu_op=True, stream=0) for n in range(first, first + 6, 2)
        ]
        nodes += [
            work(first + 1, 1000, first, stream=7),
            all_reduce(first + 3, first + 2, *[first + 1] * keeps_waits, stream=20, comm_size=50_000_000),
            work(first + 5, 1000, first + 4, *[first + 3] * keeps_waits, stream=7),
        ]
    return nodes


def test_a_pipeline_fills(load):
    assert finish_us(load(*pipeline())) == pytest.approx((8 + 4 - 1) * 2000, rel=1e-3)


def test_gradients_hide_behind_the_backward_pass(load, tmp_path):
    assert finish_us(load(*[data_parallel_step()] * 2)) == pytest.approx(17_000, rel=1e-3)
    assert finish_us(parasim.load(tmp_path / "t.0.et", ranks=2)) == pytest.approx(17_000, rel=1e-3)


@pytest.mark.parametrize("name", ["copy.%d.pb", "copy.%d.textproto", "copy.%d.et"])
def test_a_saved_trace_still_runs_whatever_is_ready(load, tmp_path, name):
    graphs = load(*pipeline(3, 4))
    save(graphs, tmp_path / name)
    assert finish_us(parasim.load(tmp_path / name)) == finish_us(graphs) == pytest.approx(12_000, rel=1e-3)


def test_translation_fixes_an_order_and_says_so(load):
    ring = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
    for traces, micros in (([data_parallel_step(3)] * 2, 7000), (pipeline(3, 4), 12_000)):
        graphs = load(*traces)
        with pytest.warns(parasim.ParaSimWarning, match="fix an order"):
            translated = parasim.translate(graphs, ring)
        assert resource_names(graphs[0])
        assert not resource_names(translated[0])
        assert finish_us(translated) == pytest.approx(micros, rel=1e-3)


def test_the_critical_path_leads_through_waits_for_a_device_and_a_group(load):
    sums = [all_reduce(number, 1, comm_size=8_200_000) for number in (2, 3)]
    graphs = load([work(0, 10), work(1, 10), *sums, work(4, 50, 3)], [work(0, 100), work(1, 200), *sums])
    program = lower(graphs, Translation().with_defaults(None))
    path = explain_program(program, load_system("singlerouter-2"), "flow").path
    assert sum(step.duration_s for step in path) == pytest.approx((300 + 2 * 100 + 50) * 1e-6, rel=0.01)
    assert [step.rank for step in path if step.activity == "compute"] == [1, 1, 0]


def test_kernels_of_a_stream_do_not_overtake_each_other(load):
    result = parasim.simulate(load(*[pytorch_steps(True)] * 2), "torus-2c1b4", engine="flow")
    assert result.finish_s.max() == pytest.approx(4.617e-3, rel=1e-3)
    assert result.exposed_communication_s.max() == pytest.approx(612e-6, rel=1e-2)


def test_collectives_that_nothing_waits_for_are_pointed_out(load):
    with pytest.warns(parasim.ParaSimWarning, match="nothing waits for its collectives"):
        load(*[pytorch_steps(False)] * 2)
    one_stream = [all_reduce(0, stream=7), work(1, 10, stream=7)]
    load(one_stream, one_stream)  # without a warning
    with pytest.warns(parasim.ParaSimWarning, match="nothing waits for its collectives"):
        load(*[[*one_stream, all_reduce(2, stream=20)]] * 2)


@pytest.mark.parametrize(
    ("attributes", "micros"), [({"stream": 7}, 111), ({"tid": 7}, 111), ({"tid": 1}, 101)]
)
def test_what_names_a_stream(load, attributes, micros):
    host = work(0, 100, is_cpu_op=True, tid=1)
    assert finish_us(load([host, work(1, 1, 0, **attributes), work(2, 10, **attributes)])) == pytest.approx(
        micros
    )


def test_a_stream_runs_in_the_order_of_launch(load):
    hosts = [work(0, 10, is_cpu_op=True), work(1, 100, 0, is_cpu_op=True)]
    assert finish_us(load([*hosts, work(2, 1, 1, stream=7), work(3, 50, 0, stream=7)])) == pytest.approx(111)
    with pytest.warns(parasim.ParaSimWarning, match="waits for a later one of its stream"):
        assert finish_us(load([work(0, 1, 1, stream=7), work(1, 2, stream=7)])) == pytest.approx(3)


def test_a_group_runs_one_collective_at_a_time(load):
    one = finish_us(load(*[[all_reduce(0)]] * 2))
    assert finish_us(load(*[[all_reduce(number) for number in range(5)]] * 2)) == pytest.approx(
        5 * one, rel=0.02
    )


def test_members_may_reach_a_groups_collectives_in_different_orders(load):
    small, large = {"comm_size": 8_200_000}, {"comm_size": 16_400_000}
    free = [all_reduce(0, **small), all_reduce(1, **large)]
    reversed_by_waits = [all_reduce(0, 1, **small), all_reduce(1, **large)]
    numbered_backwards = [all_reduce(0, **large), all_reduce(1, 0, **small)]
    for other in (free, numbered_backwards):
        assert finish_us(load(reversed_by_waits, other)) == pytest.approx(300, rel=0.01)
    alike = (
        [all_reduce(0, 1, **small), all_reduce(1, **small)],
        [all_reduce(0, **small), all_reduce(1, 0, **small)],
    )
    assert finish_us(load(*alike)) == pytest.approx(200, rel=0.01)


def test_collectives_meet_by_name_where_ranks_number_them_differently(load):
    def trace(early, late):
        nodes = [all_reduce(early), all_reduce(late, 2), work(2, 100), work(3, 10, early, is_cpu_op=True)]
        nodes[0].name = "early"
        return nodes

    assert finish_us(load(trace(0, 1), trace(1, 0))) == pytest.approx(100, abs=1)


def test_a_true_deadlock_is_named(load):
    first, second = {"pg_name": "1", "stream": 7}, {"pg_name": "2", "stream": 7}
    traces = (
        [all_reduce(0, **first), all_reduce(1, **second)],
        [all_reduce(0, **second), all_reduce(1, **first)],
    )
    with pytest.warns(parasim.ParaSimWarning, match="cannot finish, .* in a cycle: 'sum'"):
        graphs = load(*traces, groups={"1": [0, 1], "2": [0, 1]})
    with pytest.raises(parasim.DeadlockError, match="only 1 of 2 ranks reach 'sum'"):
        finish_us(graphs)
