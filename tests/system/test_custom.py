"""Topologies of one's own: their files, their links' values, and their routing."""

import json
import random

import networkx as nx
import pytest
from routes import cannot_deadlock, fabric_of, inner, router_graph, routes

import parasim
from graphs import messages_graph
from parasim.io.resources import packaged
from parasim.system.loading import load_system
from parasim.system.supersim.labels import render_settings

LINK_GBPS = 128 * 8 / 1.561
BOUNDED = {"/network/router/output_queue_depth": 16}
VCS = "/network/protocol_classes/0/num_vcs"
PLAIN = "rank0 a\nrank1 b\na b 328Gb/s 20\n"


@pytest.fixture
def load(tmp_path):
    def load(text, overrides=None, name="my net.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_system(tmp_path / name, overrides)

    return load


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "# two switches\r\n\r\nrank0  a\r\nRank1\tb  # the second\r\na -- b 328 Gb/s 20 cycles\r\n",
        "rank0 a {}\nrank1 b {}\na b {'bandwidth': '41 GB/s', 'latency': 20, 'color': '#fff'}\n",
        "host0 a\nhost1 b\na b latency=31.22ns gbps=328\n",
        "Our network\n\nSource;Target;Speed (Gb/s);Latency [ns];Note\ngpu0;a;;;\ngpu1;b\n;;;;\na;b;328,0;31,22;x\n",
        'latency_cycles,to,from,speed_GBps\n,a,rank0,\n,b,rank1,\n20,"b","a",41\n'.encode("utf-16"),
        "u v bandwidth_gbps latency\nh1 a\nh2 b\na b 3.28e2 20\n",
        "SOURCE,TARGET,SPEED_GBPS,LATENCY_NS\nrank0,a\nrank1,b\na,b,328,31.22\n",
        "rank0 a\nrank1 b\na b 328G 0.03122us\n",
        "rank0 a\nrank1 b\na b 328 gb/s 31.22 nsec\n",
        "source,target,speed,speed unit,delay,delay_units\nrank0,a\nrank1,b\na,b,41,GB/s,31.22,ns\n",
        "rank0,a\na,rank0\nrank1,b\nb,rank1\na,b,328 Gbps,20\nb,a,328 Gbps,20\n",
    ],
)
def test_edge_lists_as_people_write_them(load, text):
    topology = load(text).topology
    assert (topology.switch_names, topology.home_of_rank.tolist()) == (["a", "b"], [0, 1])
    assert inner(topology, "latency_s") == pytest.approx([31.22e-9] * 2)
    assert inner(topology, "bytes_per_s") == pytest.approx([41e9] * 2)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no links"),
        ("a b\nc\n", "line 2: a link needs its two ends"),
        ("a b 400\n", "line 1: the speed '400' needs a unit"),
        ("a b 50GB/S\n", "could be bits or bytes"),
        ("source,target,speed_GBps\na,b,50G\n", "stands for bits, but its unit is given as GBps"),
        ("a b 0\n", "more than 0"),
        ("a b 1 1e-6\n", "whole number of cycles"),
        ("a b {'weight': 3}\n", "could be a speed, a latency or a count"),
        ("source,target,latncy\na,b,5\n", "'latncy' is not known"),
        ("source;target;gbps\na;b;1,600\n", "decimal comma or thousands"),
        ("a b\nb a\nb c\n", "in both directions, but other pairs in one"),
        ('source,target,note\na,b,"two\nlines here"\n', "line 2: a quote is not closed"),
        ("a b\nc d\n", "no path leads from 'a' to 'c'"),
        ("rank0 a\nrank0 b\nrank1 c\n", "no path leads from 'rank 0' to 'rank 1'"),
        ("<graphml", "not GraphML"),
    ],
)
def test_unsound_files_are_refused(load, text, complaint):
    with pytest.raises(parasim.InputError, match=f"my net.txt.*{complaint}"):
        _ = fabric_of(load(text))


@pytest.mark.parametrize("text", [PLAIN, "rank0 a\na rank0\nrank1 b\nb rank1\na b\nb a\n"])
def test_a_link_from_a_node_to_itself_is_left_out(load, text):
    with pytest.warns(parasim.ParaSimWarning, match="to itself .* at 'a' and 1 more"):
        looped = load(text + "a a\nrank1 rank1\n").topology
    plain = load(text).topology
    assert looped.is_single_homed
    assert all((column == getattr(plain.links, name)).all() for name, column in vars(looped.links).items())


def test_a_graph_its_graphml_and_its_edge_list_are_one_system(tmp_path):
    graph = nx.grid_2d_graph(3, 11)
    nx.set_edge_attributes(graph, 7, "latency")
    nx.write_graphml(graph, tmp_path / "grid.graphml")
    nx.write_edgelist(graph, tmp_path / "grid.edges")
    for source in (graph, tmp_path / "grid.graphml", tmp_path / "grid.edges"):
        topology = load_system(source).topology
        assert topology.switch_names == [str(node) for node in sorted(graph)]
        assert (topology.ranks, set(inner(topology, "latency_s"))) == (33, {7 * 1561e-12})
        assert nx.utils.edges_equal(
            set(router_graph(topology).edges()), nx.convert_node_labels_to_integers(graph).to_directed().edges
        )


def test_nodes_say_where_the_ranks_are():
    star = nx.star_graph(2)
    nx.set_node_attributes(star, {1: 2, 2: 3}, "ranks")
    assert load_system(star).topology.home_of_rank.tolist() == [1, 1, 2, 2, 2]
    star = nx.star_graph(2)
    nx.set_node_attributes(star, {0: "switch", 1: "host", 2: "host"}, "kind")
    assert load_system(star).topology.home_of_rank.tolist() == [0, 0]
    assert load_system(nx.path_graph(2), {"/network/concentration": 3}).ranks == 6
    with pytest.warns(parasim.ParaSimWarning, match="each of the 3 holds ranks"):
        assert load_system(nx.Graph([("cpu0", "sw0"), ("cpu1", "sw0")])).ranks == 3
    with pytest.warns(parasim.ParaSimWarning, match="one way only"):
        assert len(inner(load_system(nx.cycle_graph(3, nx.DiGraph)).topology, "source")) == 3


def test_a_settings_file_names_its_topology_file(tmp_path):
    settings = json.loads(render_settings("singlerouter-1"))
    settings["network"] |= {"topology": "custom", "topology_file": "links.txt"}
    settings["network"]["protocol_classes"][0]["routing"]["algorithm"] = "shortest_path"
    (tmp_path / "system.json").write_text(json.dumps(settings))
    (tmp_path / "links.txt").write_text(PLAIN)
    system = load_system(tmp_path / "system.json")
    assert fabric_of(system).port_latency.tolist() == [1, 1, 1, 1, 20, 20]
    (tmp_path / "links.txt").unlink()
    (tmp_path / "resolved.json").write_text(json.dumps(system.settings))
    assert load_system(tmp_path / "resolved.json").settings == system.settings


def test_a_message_takes_the_latencies_of_its_links():
    graph = nx.Graph(
        [("rank0", "a", {"latency": 5}), ("a", "b", {"latency": 20}), ("b", "rank1", {"latency": 9})]
    )
    result = parasim.simulate(messages_graph([(0, 1, 1280, 0.0)]), graph)
    cycles = (2 + 5) + (73 + 20) + (73 + 9) + (10 - 1)
    assert round(result.finish_s[1] * 1e12) == cycles * 1561 + 1


@pytest.mark.parametrize(("latency", "cycles"), [("5 ns", 2), ("15 ns", 8), ("25 ns", 12), ("75 ns", 38)])
def test_a_latency_halfway_between_two_cycles_rounds_as_released(load, latency, cycles):
    system = load(f"rank0 a\nrank1 b\na b 1 {latency}\n", {"/simulator/channel_cycle_time": 2000})
    assert fabric_of(system).port_latency.max() == cycles


def test_a_leaf_and_spine_graph_runs_as_the_fat_tree_does():
    graph = nx.Graph([(f"rank{rank}", f"leaf{rank // 8}") for rank in range(32)])
    graph.add_edges_from((f"leaf{leaf}", f"spine{spine}") for leaf in range(4) for spine in range(2))
    work = parasim.workloads.allreduce(32, 30_000)
    ours, tree = (parasim.simulate(work, each, "dissemination").finish_s for each in (graph, "fattree-4c8t4"))
    assert ours.mean() == pytest.approx(tree.mean(), rel=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_bounded_queues_get_routes_that_cannot_deadlock_or_a_refusal(seed):
    rng = random.Random(seed)
    graph = nx.connected_watts_strogatz_graph(rng.randint(5, 9), rng.choice([2, 4]), 0.5, seed=seed)
    nx.set_node_attributes(graph, dict.fromkeys(rng.sample(list(graph), 4), 1), "ranks")
    free = load_system(graph).topology
    ways = routes(free)
    for (start, end), each in ways.items():
        taken = {(start, *(free.links.target[link] for link, _ in way)) for way in each}
        assert taken == set(map(tuple, nx.all_shortest_paths(graph, start, end)))
    if cannot_deadlock(ways):
        assert routes(free, has_bounded_queues=True) == ways
        return
    longest = max(len(each[0]) for each in ways.values())
    with pytest.raises(parasim.InputError, match=f"could deadlock .* Give {longest} VCs"):
        fabric_of(load_system(graph, BOUNDED | {VCS: longest - 1}))
    assert cannot_deadlock(routes(free, has_bounded_queues=True))


def test_a_ring_with_bounded_queues_needs_a_vc_a_hop():
    ring = load_system(nx.cycle_graph(6), BOUNDED)
    with pytest.raises(parasim.InputError, match="Give 3 VCs"):
        fabric_of(ring)
    assert cannot_deadlock(routes(ring.topology, has_bounded_queues=True))


def test_the_slowest_link_on_the_way_sets_the_pace():
    size = 2_000_000
    for name, gbps in (("leaf_spine.csv", 400), ("two_servers.graphml", 2 * 100)):
        result = parasim.simulate(messages_graph([(0, 7, size, 0.0)]), packaged(f"supersim_configs/{name}"))
        assert result.finish_s[7] == pytest.approx(8 * size / (gbps * 1e9), rel=0.03)


def test_long_fast_links_reach_their_speed_unless_the_queues_are_set():
    graph, message = nx.Graph([(0, 1, {"speed": 2, "latency": "2 us"})]), messages_graph([(0, 1, 8e6, 0.0)])
    expected = 2e-6 + 64e6 / (2 * LINK_GBPS * 1e9)
    assert parasim.simulate(message, graph).finish_s[1] == pytest.approx(expected, rel=0.02)
    shallow = parasim.simulate(message, graph, overrides={"/network/router/input_queue_depth": 200})
    assert shallow.finish_s[1] > 5 * expected


@pytest.mark.parametrize("key", ["bandwith", "latencyNs", "LinkSpeedRaw"])
def test_an_attribute_that_nearly_counts_is_pointed_out(load, key):
    graph = nx.Graph([("a", "b", {key: 2, "label": "x", "length": 3, "speed": 1})])
    for text in ("\n".join(nx.generate_graphml(graph)), "\n".join(nx.generate_edgelist(graph))):
        with pytest.warns(parasim.ParaSimWarning, match=f"{key}' is not used") as caught:
            load(text)
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("attributes", "gbps"),
    [
        ({"LinkSpeed": "1", "LinkSpeedUnits": "G", "LinkSpeedRaw": 1e9}, 1),
        ({"LinkSpeed": "10", "LinkSpeedUnits": "G", "LinkSpeedRaw": 1e10}, 10),
        ({"LinkSpeed": "622", "LinkSpeedUnits": "M", "LinkLabel": "622 Mbps"}, 0.622),
        ({"LinkSpeed": "2.5", "LinkSpeedRaw": 2.5e9}, 2.5),
        ({"LinkSpeedRaw": 4e10}, 40),
    ],
)
def test_speeds_as_the_topology_zoo_writes_them(load, attributes, gbps):
    text = "\n".join(nx.generate_graphml(nx.Graph([(0, 1, attributes)])))
    assert inner(load(text).topology, "bytes_per_s") == pytest.approx([gbps * 1e9 / 8] * 2)


def test_links_that_the_topology_zoo_gives_no_speed_are_pointed_out():
    graph = nx.Graph([(0, 1, {"LinkSpeedRaw": 1e9}), (1, 2, {"LinkLabel": "OC-48"})])
    with pytest.warns(parasim.ParaSimWarning, match="1 of the topology's 2 links, such as 1 to 2"):
        load_system(graph)


@pytest.mark.filterwarnings("ignore:.*have no LinkSpeed")
@pytest.mark.parametrize(
    ("link", "about", "ranks"),
    [({"LinkSpeedRaw": 1e9}, {}, 3), ({}, {"Creator": "Topology Zoo Toolset"}, 3), ({}, {}, 2)],
)
def test_a_type_of_the_topology_zoo_marks_no_rank(link, about, ranks):
    graph = nx.Graph([(0, 1, link), (1, 2, link)], **about)
    nx.set_node_attributes(graph, {0: "Node", 1: "Core PoP", 2: "Node"}, "type")
    assert load_system(graph).ranks == ranks


def test_a_unit_may_hold_for_the_whole_graph():
    graph = nx.Graph([(0, 1, {"capacity": 4, "delay": 1.561})], capacity_unit="Gbps", delay_unit="us")
    topology = load_system(graph).topology
    assert (topology.links.bytes_per_s[-1], topology.links.latency_s[-1]) == pytest.approx((0.5e9, 1.561e-6))


@pytest.mark.parametrize("slip", ["Leaf0", "leaf_0", "leaf00", "leaf 0"])
def test_a_name_typed_in_two_ways_is_pointed_out(load, slip):
    with pytest.warns(parasim.ParaSimWarning, match=f"(?=.*'{slip}')(?=.*'leaf0')"):
        _ = load(f"rank0,leaf0\nrank1,leaf0\nleaf0,s1_11\n{slip},s1_11\nleaf0,s11_1\n").topology


def test_a_point_among_decimal_commas_is_pointed_out(load):
    with pytest.warns(parasim.ParaSimWarning, match=r"line 3 .* '1\.600' is read as a decimal"):
        load("source;target;gbps\na;b;12,5\nb;c;1.600\n")


def test_one_way_as_text_is_not_taken_for_false(load):
    with pytest.raises(parasim.InputError, match="one_way must be true or false"):
        _ = load(PLAIN, {"/network/links": [{"source": "a", "target": "b", "one_way": "true"}]}).topology


def test_brackets_that_never_close_do_not_hang(load):
    with pytest.raises(parasim.InputError, match="line 1"):
        load("(" * 10**6)
