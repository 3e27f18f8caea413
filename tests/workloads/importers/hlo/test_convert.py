from pathlib import Path

import pytest

import parasim
from parasim import InputError
from parasim.errors import ParaSimWarning
from parasim.workloads.processors import Processor

pytestmark = pytest.mark.filterwarnings("error::parasim.errors.ParaSimWarning")

BYTE_A_SECOND = Processor("slow", tflops=1, memory_gib_per_s=2**-30, link_gbit_per_s=1)
GLOBAL = "channel_id=1, use_global_device_ids=true"
REDUCE = f"r = f32[1024] all-reduce(p), {GLOBAL}, to_apply=sum, replica_groups="


def by_name(graph):
    return {each.name: each for each in graph.entry.walk()}


def waits(graph):
    names = {each.id: each.name for each in graph.entry.instructions}
    return {each.name: {names[operand] for operand in each.operand_ids} for each in graph.entry.instructions}


def test_ops_run_in_order_and_free_ones_are_left_out(imported):
    entry = f"x = f32[1024] negate(p)\nt = (f32[1024]) tuple(x)\n{REDUCE}{{}}\ny = f32[1024] abs(p)"
    graph, details = imported(entry, processor=BYTE_A_SECOND, reduction_traffic=5)
    assert waits(graph) == {"x": set(), "r": {"x"}, "y": {"r"}}
    found = by_name(graph)
    assert (found["x"].seconds, found["sum"].seconds) == (2 * 4096, 5 * 4096)
    assert (found["r"].bytes_out, found["r"].groups, details["overlaps"]) == (4096, ((0, 1, 2, 3),), False)


WRAPPED = "w {\n q = f32[1024] parameter(0)\n s = f32[256] reduce-scatter(q), channel_id=1, to_apply=sum\n}"
SPREAD = "".join(
    f"{name} {{\n q = f32[1024] parameter(0)\n {op} = f32[4096] all-gather(q), channel_id=7\n"
    f' m = f32[4096] custom-call({op}), custom_call_target="AsyncCollective{name}"\n}}\n'
    for name, op in (("Start", "s"), ("Done", "again"))
)


@pytest.mark.parametrize(
    ("start", "done", "size"),
    [
        ("s = f32[1024] all-reduce-start(p), channel_id=1, to_apply=sum", "all-reduce-done(s)", 4096),
        ("s = (f32[1024], f32[4096]) all-gather-start(p), channel_id=1", "all-gather-done(s)", 16384),
        ("s = ((f32[1024]), f32[1024]) all-to-all-start(p), channel_id=1", "all-to-all-done(s)", 4096),
        (
            "a = ((f32[1024]), f32[256]) async-start(p), calls=w\nu = () async-update(a)",
            "async-done(u)",
            4096,
        ),
        ("a = f32[4096] fusion(p), calls=Start", "fusion(a), calls=Done", 16384),
    ],
)
def test_asynchronous_collectives_hang_beside_the_computation(imported, start, done, size):
    entry = f"x = f32[1024] negate(p)\n{start}\ny = f32[1024] abs(p)\nd = f32[] {done}\nz = f32[1024] sine(p)"
    graph, details = imported(entry, WRAPPED + SPREAD)
    assert waits(graph) == {"x": set(), "s": {"x"}, "y": {"x"}, "z": {"s", "y"}}
    assert (by_name(graph)["s"].bytes_out, details["overlaps"]) == (size, True)


@pytest.mark.parametrize(
    ("op", "groups"),
    [
        ("all-gather(p), replica_groups={{0,1}}", ((0, 2), (1, 3))),
        ("all-gather(p), replica_groups={{0},{1}}, channel_id=1", ((0, 1), (2, 3))),
        ("all-gather(p), replica_groups={{0,3},{1,2}}, " + GLOBAL, ((0, 3), (1, 2))),
        ("all-to-all(p), replica_groups={}, channel_id=1", ((0, 1), (2, 3))),
        ("collective-broadcast(p), replica_groups={{1,0}}, channel_id=1", ((1, 0), (3, 2))),
    ],
)
def test_ids_count_replicas_partitions_or_devices(imported, op, groups):
    graph, _ = imported(f"c = f32[2048] {op}", header="replica_count=2, num_partitions=2")
    assert by_name(graph)["c"].groups == groups


def test_permutes_have_their_own_tags_and_no_rank_is_its_own_peer(imported):
    permute = "f32[1024] collective-permute(p), channel_id=1, source_target_pairs={{0,0},{1,2},{2,1}}"
    graph, _ = imported(f"a = {permute}\nb = {permute}")
    found = by_name(graph)
    assert found["a_send"].tag == found["a_recv"].tag != found["b_send"].tag == found["b_recv"].tag
    assert (found["a_send"].bytes_in, found["a_recv"].bytes_out) == (4096, 4096)
    assert (found["a_send"].groups, graph.rank_ids) == (((1, 2), (2, 1)), [0, 1, 2, 3])


def test_a_recv_may_come_before_its_send_but_needs_one(imported):
    peers = 'channel_id=1, frontend_attributes={_xla_send_recv_source_target_pairs="{{0,1},{1,0}}"}'
    receive = f"t = token[] after-all()\nr = (f32[1024], u32[], token[]) recv(t), {peers}\n"
    graph, _ = imported(f"{receive}s = (f32[1024], u32[], token[]) send(p, t), {peers}")
    assert waits(graph)["s"] == set()
    assert by_name(graph)["s"].tag == by_name(graph)["r"].tag
    with pytest.raises(InputError, match="r has no send"):
        imported(receive)


def test_only_data_parallel_programs_scale(imported):
    graph, _ = imported(REDUCE + "[1,4]<=[4]", ranks=6)
    assert by_name(graph)["r"].groups == (tuple(range(6)),)
    with pytest.raises(InputError, match="not data parallel"):
        imported(REDUCE + "[2,2]<=[4]", ranks=6)


def test_an_unstated_device_count_is_asked_for(imported):
    with pytest.warns(ParaSimWarning, match="--ranks"):
        imported(REDUCE + "{}", header="")
    assert imported(REDUCE + "{}", header="", ranks=5)[0].ranks == 5


def test_unknown_ops_are_listed_and_can_be_given_a_time(imported):
    entry = 'k = f32[1024] custom-call(p), custom_call_target="mine"\nn = f32[1024] brand-new(p)'
    with pytest.warns(ParaSimWarning, match="mine, brand-new.*--op-seconds"):
        graph, _ = imported(entry, processor=BYTE_A_SECOND)
    assert by_name(graph)["k"].seconds == 8192
    graph, _ = imported(entry, op_seconds={"mine": 2, "%n": 3})
    assert (by_name(graph)["k"].seconds, by_name(graph)["n"].seconds) == (2, 3)
    with pytest.raises(InputError, match="op_seconds names mien"):
        imported(entry, op_seconds={"mien": 2})


def test_branches_are_equally_likely_unless_told(imported):
    branches = "".join(
        f"{name} {{\n q = f32[1024] parameter(0)\n {name}_op = f32[1024] abs(q)\n}}\n" for name in "tf"
    )
    entry = (
        "b = pred[] parameter(1)\nc = f32[1024] conditional(b, p, p), false_computation=f, true_computation=t"
    )

    def probabilities(**options):
        return {
            each.name: each.probability
            for each in by_name(imported(entry, branches, **options)[0])["c"].subroutines
        }

    with pytest.warns(ParaSimWarning, match=r"c \(t or f\)"):
        assert probabilities() == {"t": 0.5, "f": 0.5}
    assert probabilities(branch_probabilities={"c": [0.9, 0.1]}) == {"t": 0.9, "f": 0.1}
    assert "f_op" in waits(imported(entry, branches, branch_probabilities={"c": [0, 1]})[0])
    with pytest.raises(InputError, match="summing to 1"):
        probabilities(branch_probabilities={"c": [0.9, 0.9]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "paper"}, "recipe does not apply to an HLO module"),
        ({"trip_count": {}}, "Did you mean 'trip_counts'"),
        ({"trip_counts": {"nothing": 3}}, "unknown while"),
        ({"trip_counts": 3}, "must map names"),
        ({"loops": "profile"}, "only if one is given"),
        ({"ranks": 0}, "ranks: it must be"),
    ],
)
def test_bad_options_are_refused(imported, options, message):
    with pytest.raises(InputError, match=message):
        imported("", **options)


def test_with_two_cores_the_example_hides_its_prefetches():
    example = Path(__file__).parents[4] / "graphs" / "sharded_mlp.hlo"
    layer_s = 1e-4
    graph = parasim.load(example, processor=Processor("fast", 1e9, 1e12, 1), op_seconds={"y": layer_s})
    gather = parasim.workloads.collective("all-gather", [range(8)], "512 KiB")

    def finish_s(workload, cores):
        return parasim.simulate(workload, "torus-4x2c1b4", overrides={"cores": cores}).finish_s.max()

    gather_s = finish_s(gather, cores=1)
    assert 12 * layer_s + gather_s < finish_s(graph, cores=2) < 12 * layer_s + 2 * gather_s
    assert parasim.simulate(graph, "torus-4x2c1b4").finish_s.max() == finish_s(graph, cores=2)
    with pytest.warns(parasim.ParaSimWarning, match="override cores=2"):
        assert finish_s(graph, cores=1) > 12 * layer_s + 6 * gather_s
