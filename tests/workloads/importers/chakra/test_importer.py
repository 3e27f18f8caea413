import json

import pytest
from chakra_nodes import all_reduce, finish_us, message, work

import parasim
from parasim.workloads.importers.chakra import trace_pb2 as pb
from parasim.workloads.importers.chakra.records import Node, NodeType


def groups_of(graphs):
    return [each.groups[0] for graph in graphs.values() for each in graph.entry.walk() if each.groups]


@pytest.mark.parametrize(
    "kind", [f"{sign}{bits}_val" for sign in ("int", "uint", "sint", "fixed", "sfixed") for bits in (32, 64)]
)
def test_a_size_in_any_integer_type(tmp_path, kind):
    sizes = [pb.Attribute(name="comm_type", **{kind: 0}), pb.Attribute(name="comm_size", **{kind: 70_000})]
    record = pb.Node(type=7, attr=sizes).SerializeToString()
    (tmp_path / "t.et").write_bytes(bytes([0, len(record)]) + record)
    assert parasim.load(tmp_path / "t.et", ranks=2).entry.instructions[0].bytes_out == 70_000


@pytest.mark.filterwarnings("ignore:.*nothing waits")
@pytest.mark.parametrize("settings", [{}, {"overrides": {"cores": 9}}])
def test_host_device_and_network_each_do_one_thing_at_a_time(load, settings):
    nodes = [work(0, 100), work(1, 100), work(2, 150, is_cpu_op=True), all_reduce(3, 0)]
    assert finish_us(load(nodes, nodes), **settings) == pytest.approx(200)


def test_work_is_not_chained_behind_a_receive_that_needs_it(load):
    def trace(peer):
        receive, send = (
            message(0, NodeType.RECV, 8, comm_src=peer),
            message(3, NodeType.SEND, 8, 2, comm_dst=peer),
        )
        return [receive, work(1, 100, 0), work(2, 100), send]

    assert finish_us(load(trace(1), trace(0))) == pytest.approx(200, abs=1)


def test_messages_match_by_tag_and_then_in_order(load):
    sizes_and_tags = [(1000, 5), (2000, 6), (3000, 5)]
    sends = [
        message(i, NodeType.SEND, size, comm_dst=1, comm_tag=tag)
        for i, (size, tag) in enumerate(sizes_and_tags)
    ]
    receives = [
        message(i, NodeType.RECV, size, comm_src=0, comm_tag=tag)
        for i, (size, tag) in zip((1, 0, 2), sizes_and_tags, strict=True)
    ]
    # The last node's operands put the receives in another post-order. Sizes that differ would be an error.
    graphs = load(sends, [*receives, work(3, 1, 2, 1, 0)])
    assert list(parasim.simulate(graphs, "singlerouter", engine="flow").bytes_sent) == [6000, 0]


def test_groups_from_a_file_from_metadata_and_from_dimensions(load, tmp_path):
    pairs = [(0, 2), (1, 3), (0, 2), (1, 3)]
    named = [[all_reduce(1, pg_name=str(1 + rank % 2))] for rank in range(4)]
    (tmp_path / "groups.json").write_text("\ufeff" + json.dumps({"1": [0, 2], "2": [1, 3]}))
    assert groups_of(load(*named, groups=tmp_path / "groups.json")) == pairs
    listing = '[\'[{"pg_name": "1", "ranks": [0, 2], "group_size": 2}, {"pg_name": "2", "ranks": [1, 3]}]\']'
    metadata = Node(0, "## process_group:init ##", NodeType.METADATA, [], inputs=listing)
    assert groups_of(load(*([metadata, *nodes] for nodes in named))) == pairs

    involved = pb.Attribute(name="involved_dim", bool_list=pb.Flags(values=[False, True]))
    sizes = [pb.Attribute(name="comm_type", int64_val=0), pb.Attribute(name="comm_size", int64_val=8)]
    record = pb.Node(type=7, attr=[involved, *sizes]).SerializeToString()
    for rank in range(4):
        (tmp_path / f"t.{rank}.et").write_bytes(bytes([0, len(record)]) + record)
    assert groups_of(load(dimensions=[2, 2])) == pairs
    with pytest.raises(parasim.InputError, match="Give `dimensions`"):
        load()


def test_times_from_the_roofline(load):
    nodes = [work(0, 0, num_ops=312 * 10**6, tensor_size=8), work(1, 50, num_ops=624 * 10**6)]
    assert finish_us(load(nodes, processor="A100")) == pytest.approx(1 + 50)
    assert finish_us(load(nodes, processor="A100", compute="roofline")) == pytest.approx(1 + 2)
    with pytest.warns(parasim.ParaSimWarning, match="roofline of a V100"):
        load(nodes)


def test_control_dependencies_count_and_absent_ones_warn(load):
    host = work(1, 100, is_cpu_op=True)
    host.ctrl_deps = [0, 77]
    with pytest.warns(parasim.ParaSimWarning, match="not in the file"):
        assert finish_us(load([work(0, 100), host])) == pytest.approx(200)


def test_a_collective_without_data_is_never_silent(load):
    replayed = all_reduce(0, comm_size=None)
    replayed.micros = 40
    with pytest.warns(parasim.ParaSimWarning, match="replay their recorded time"):
        assert finish_us(load([replayed], [replayed])) == pytest.approx(40)
    with pytest.warns(parasim.ParaSimWarning, match="comm_size of 0"):
        load([all_reduce(0, comm_size=0)], [all_reduce(0, comm_size=0)])


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([all_reduce(4, comm_size=None)], r"t.0.et: node 4 \('sum'\): it has no comm_size"),
        ([all_reduce(0, comm_type=None)], "no comm_type"),
        ([all_reduce(0, comm_size=-1)], "comm_size must be"),
        ([all_reduce(0, pg_name="7")], "Give `groups`"),
        ([work(0, 1, 9)], "needs the data of node 9"),
        ([work(0, 1, 1), work(1, 1, 0)], "dependency cycle"),
        ([work(0, 1), work(0, 1)], "same id"),
        ([message(0, NodeType.SEND, 8, comm_dst=1)], "rank 1, which has no file"),
        ([], "no nodes"),
    ],
)
def test_bad_traces(load, nodes, cause):
    with pytest.raises(parasim.InputError, match=cause):
        load(nodes)


@pytest.mark.parametrize(("data", "cause"), [(b'{"nodes": []}', "this is JSON"), (b"\x1f\x8b\x08", "gzip")])
def test_other_files(tmp_path, data, cause):
    (tmp_path / "t.et").write_bytes(data)
    with pytest.raises(parasim.InputError, match=cause):
        parasim.load(tmp_path / "t.et")


def test_groups_that_the_trace_does_not_use_are_pointed_out(load):
    with pytest.warns(parasim.ParaSimWarning, match="`groups` has no effect.* '0'"):
        assert groups_of(load([all_reduce(0)], [all_reduce(0)], groups={"pg0": [1, 0]})) == [(0, 1)] * 2


def test_a_group_named_by_comm_group(load):
    traces = [[all_reduce(1, comm_type=2, comm_size=10**6, comm_group=1 + rank // 2)] for rank in range(4)]
    result = parasim.simulate(load(*traces, groups={"1": [0, 1], "2": [2, 3]}), "singlerouter", engine="flow")
    assert list(result.bytes_sent) == [1e6] * 4
    assert result.finish_s.max() == pytest.approx(12.3e-6, rel=0.01)
    with pytest.raises(parasim.InputError, match="in its group '1'"):
        load(*traces)


@pytest.mark.filterwarnings("error")
def test_a_group_of_two_tells_the_peer(load):
    sender = [work(0, 500), message(1, NodeType.SEND, 8_200_000, 0, pg_name="1")]
    receiver = [message(0, NodeType.RECV, 8_200_000, pg_name="1"), work(1, 500, 0)]
    assert finish_us(load(receiver, [work(0, 1)], sender, groups={"1": [0, 2]})) == pytest.approx(
        1100, rel=1e-3
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("names_it", ["launcher", "caller", "callee"])
def test_the_hosts_op_tells_the_peer_by_its_place_in_the_group(load, names_it):
    def trace(name, kind):
        nodes = {
            "caller": work(0, 1, is_cpu_op=True),
            "launcher": work(1, 1, 0, is_cpu_op=True),
            "kernel": message(2, kind, 5000, 1, pg_name="1"),
            "callee": work(3, 1, 1, is_cpu_op=True),
        }
        nodes["launcher"].ctrl_deps, nodes["callee"].ctrl_deps, nodes[names_it].name = [0], [1], name
        return list(nodes.values())

    send, receive = trace("nccl:send 0->2", NodeType.SEND), trace("nccl:recv 2<-0", NodeType.RECV)
    graphs = load([work(0, 1)], send, [work(0, 1)], receive, groups={"1": [1, 2, 3]})
    assert groups_of(graphs) == [(3,), (1,)]
    assert list(parasim.simulate(graphs, "singlerouter", engine="flow").bytes_sent) == [0, 5000, 0, 0]


def test_a_message_whose_peer_nothing_tells_is_replayed_or_refused(load):
    send = message(0, NodeType.SEND, 8)
    with pytest.raises(parasim.InputError, match="no comm_dst, and neither a group of two nor"):
        load(*[[send]] * 3)
    send.micros = 40
    with pytest.warns(parasim.ParaSimWarning, match="whose peer nothing tells replay"):
        assert finish_us(load(*[[send]] * 3)) == pytest.approx(40)


def test_sizes_counted_in_elements(load, cli):
    def traces(size):
        nodes = [work(0, 0, tensor_size=1000 * size), all_reduce(1, 0, comm_type=2, comm_size=size)]
        return [*nodes, message(2, NodeType.SEND, size, comm_dst=1)], [
            *nodes,
            message(2, NodeType.RECV, size),
        ]

    in_bytes = load(*traces(2000), processor="A100")
    assert dict(load(*traces(1000), processor="A100", bytes_per_element=2)) == dict(in_bytes)
    cli("import", "t.%d.et", "g.%d.pb", "--processor", "A100", "--bytes-per-element", "2")
    assert dict(parasim.load("g.%d.pb")) == dict(in_bytes)
    for bad in (0, -2, "bf16", float("nan")):
        with pytest.raises(parasim.InputError, match="bytes_per_element"):
            load(bytes_per_element=bad)
