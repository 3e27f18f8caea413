"""GPU clusters: their links and routes, their options, and the times of single messages."""

import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from routes import cannot_deadlock, routes

import parasim
from parasim import Cluster, InputError
from parasim.system.loading import load_system
from parasim.system.routing.shortest_paths import candidates_of
from parasim.system.summary import summarise
from parasim.workloads.processors import PROCESSORS, find_processor

NIC, NVLINK = 50e9, 450e9
TREES = ("rail", "leaf-spine", "rail-only")


def options_of(fabrics):
    return st.builds(
        lambda gpus, nics, nodes_per_domain, **others: dict(
            gpus_per_node=gpus,
            nics_per_node=nics,
            gpus_per_domain=gpus * max(nodes_per_domain, 1),
            scale_up_topology="switch" if nodes_per_domain else "mesh",
            **others,
        ),
        gpus=st.integers(1, 3),
        nics=st.integers(1, 4),
        nodes_per_domain=st.integers(0, 2),
        nodes=st.integers(1, 5),
        fabric=st.sampled_from(fabrics),
        switch_ports=st.sampled_from([4, 5, 6, 8]),
        oversubscription=st.sampled_from([1, 1, 2, 3]),
    )


def topology_of(options):
    try:
        return load_system(Cluster(**options)).topology
    except InputError:
        assume(False)


def paths(topology):
    return {pair: {tuple(link for link, _ in way) for way in ways} for pair, ways in routes(topology).items()}


@given(options_of(TREES))
@example({"gpus_per_node": 2, "nodes": 7, "switch_ports": 4})
@example({"gpus_per_node": 2, "nodes": 9, "switch_ports": 4, "fabric": "rail-only"})
@example({"node": "mi300x", "gpus_per_node": 3, "nodes": 5, "switch_ports": 4, "fabric": "rail-only"})
@example({"gpus_per_node": 3, "nics_per_node": 2, "gpus_per_domain": 6, "nodes": 5, "fabric": "rail-only"})
@settings(max_examples=20)
def test_the_rules_give_the_shortest_paths(options):
    topology = topology_of(options)
    ours, shortest = paths(topology), paths(replace(topology, own_routing=None))
    if topology.is_single_homed:
        assert ours == shortest
        return
    links, first = topology.links, topology.switches
    server, domain, rail = topology.server_of_rank, topology.domain_of_rank, topology.rail_of_rank
    for (start, end), ways in ours.items():
        source, target = start - first, end - first
        passed = {node for way in ways for node in links.target[list(way[:-1])].tolist()}
        if domain[source] == domain[target]:
            assert len(ways) == 1
            assert passed <= set(topology.tiers.get("nvswitch", ()))
        elif options.get("fabric") == "rail-only" and rail[source] != rail[target]:
            (relay,) = (node - first for node in passed if node >= first)
            assert (server[relay], rail[relay]) == (server[source], rail[target])
            (inside,) = ours[start, first + relay]
            assert ways == {inside + way for way in shortest[first + relay, end]}
        else:
            assert ways == shortest[start, end]


@given(options_of([*TREES, "dragonfly"]))
@example({"gpus_per_node": 2, "nodes": 17, "switch_ports": 7, "fabric": "dragonfly"})
@settings(max_examples=40)
def test_switches_have_the_ports_and_every_link_goes_both_ways(options):
    topology = topology_of(options)
    links = topology.links
    ports = np.bincount(links.source, minlength=topology.nodes)
    for tier in topology.tiers.keys() & {"leaf", "spine", "core"}:
        assert ports[topology.tiers[tier]].max() <= options["switch_ports"]
    one_way, back = (
        sorted(zip(*ends, links.bytes_per_s, links.latency_s, strict=True))
        for ends in ((links.source, links.target), (links.target, links.source))
    )
    assert one_way == back
    assert (np.diff(links.source[topology.from_ranks]) >= 0).all()
    assert (np.diff(links.target[topology.to_ranks]) >= 0).all()
    assert (np.maximum(links.source, links.target)[topology.between_switches] < topology.switches).all()


@pytest.mark.parametrize(
    "more", ["", "gpus_per_node=1", "nics_per_node=1", "nodes=3", "scale_up_topology=mesh"]
)
def test_a_dragonfly_takes_a_local_a_global_and_a_local_link_at_most(more):
    options = {"gpus_per_node": 2, "nodes": 9} | dict(each.split("=") for each in more.split())
    topology = load_system(Cluster(fabric="dragonfly", switch_ports=7, **options)).topology
    ways, links, leaves = routes(topology), topology.links, len(topology.tiers["leaf"])
    in_fabric = np.maximum(links.source, links.target) < leaves
    assert 0 < max(sum(in_fabric[link] for link, _ in way) for each in ways.values() for way in each) <= 3
    assert cannot_deadlock(ways)


@pytest.mark.parametrize(
    ("label", "switches", "bisection"),
    [
        ("dgx-h100 nodes=1", {"nvswitch": 1}, 4 * NVLINK),
        ("mi300x nodes=1", {}, 16 * 64e9),
        ("dgx-h100 nodes=128", {"leaf": 32, "spine": 16, "nvswitch": 128}, 512 * NIC),
        ("dgx-h100 nodes=96 oversubscription=3:1", {"leaf": 16, "spine": 4, "nvswitch": 96}, 128 * NIC),
        ("dgx-h100 nodes=64 fabric=rail-only", {"leaf": 8, "nvswitch": 64}, 256 * NIC),
        ("dgx-h100 nodes=128 fabric=rail-only", {"leaf": 32, "spine": 16, "nvswitch": 128}, 512 * NIC),
        ("dgx-h100 nodes=512", {"leaf": 128, "spine": 128, "core": 64, "nvswitch": 512}, 2048 * NIC),
        ("mi300x nodes=12 fabric=leaf-spine oversubscription=3", {"leaf": 2, "spine": 1}, 16 * NIC),
        ("mi300x nodes=4 nics_per_node=2", {"leaf": 2, "spine": 1, "nic": 8}, 4 * NIC),
        ("mi300x nodes=4 nics_per_node=16 nic=100Gb/s", {"leaf": 8, "spine": 1}, 32 * NIC / 4),
        ("gb200-nvl72 nodes=64", {"leaf": 8, "spine": 4, "nvswitch": 4}, 112 * NIC),
        ("mi300x nodes=256 fabric=dragonfly oversubscription=2", {"leaf": 128}, 4 * 85 * NIC),
        ("torus-4x8c2b1", {"router": 32}, 8 * 128 / 1561e-12),
        ("torus-8x4c2b1", {"router": 32}, 8 * 128 / 1561e-12),
        ("fattree-4c8t4", {"level 0": 4, "level 1": 2}, 4 * 128 / 1561e-12),
    ],
)
def test_switches_and_bisection_follow_from_the_ports(label, switches, bisection):
    summary = summarise(load_system(label))
    assert {tier["tier"]: tier["count"] for tier in summary["switches"]} == switches
    assert summary["bisection_bytes_per_s"] == pytest.approx(bisection)


def test_a_small_cluster_keeps_its_oversubscription():
    topology = load_system("dgx-h100 nodes=12 oversubscription=3").topology
    targets = topology.links.target[topology.links.source == topology.switch_names.index("leaf0")]
    assert [topology.switch_names[each] for each in targets if each < topology.switches] == ["spine0"] * 4
    assert (targets >= topology.switches).sum() == 12


def test_the_routing_of_the_largest_cluster_holds_no_table_of_pairs():
    topology = load_system("dgx-h100", ranks=65_536).topology
    rules = candidates_of(topology).rules
    assert sum(array.nbytes for rule in rules for array in rule) < 200 * topology.ranks


SMALL = "gpus_per_node=2 switch_ports=4 scale_up_latency_s=1us nic_latency_s=2us switch_latency_s=0.5us"


@pytest.mark.parametrize("engine", ["flit", "flow", "rate"])
@pytest.mark.parametrize(
    ("label", "target", "rate", "latency_us"),
    [
        ("dgx-h100 nodes=1", 1, NVLINK, 1),
        ("dgx-b200 nodes=2", 1, 900e9, 1),
        ("gb200-nvl72 nodes=19 gpus_per_node=4 switch_ports=64", 71, 900e9, 1),
        ("mi300x nodes=1", 1, 64e9, 1),
        ("mi300x nodes=2", 1, 64e9, 1),
        ("dgx-h100 nodes=2", 2, NIC, 4.5),
        ("dgx-h100 nodes=2 nic=800Gb/s", 2, 2 * NIC, 4.5),
        ("dgx-h100 nodes=2", 3, NIC, 5.5),
        ("dgx-h100 nodes=7", 13, NIC, 6.5),
        ("dgx-h100 nodes=2 fabric=leaf-spine", 2, NIC, 5.5),
        ("dgx-h100 nodes=2 nics_per_node=1", 3, NIC, 4.5),
        ("dgx-h100 nodes=2 fabric=rail-only", 3, NIC, 5.5),
        ("mi300x nodes=2 fabric=rail-only", 3, NIC, 5.5),
        ("gb200-nvl72 nodes=4 gpus_per_domain=4 fabric=rail-only", 7, NIC, 5.5),
        ("dgx-h100 nodes=2 fabric=dragonfly switch_ports=8", 2, NIC, 5),
    ],
)
def test_a_message_takes_the_latencies_of_its_path_and_its_slowest_link(
    engine, label, target, rate, latency_us
):
    node, *options = label.split()
    overrides = dict(each.split("=") for each in [*SMALL.split(), *options])
    size = 256_000
    result = parasim.simulate(
        parasim.workloads.transfers([(0, target, size, 0)]), node, engine=engine, overrides=overrides
    )
    cycles_s = 1e-11 if engine == "rate" else 4e-8  # a router of the other engines takes a few cycles
    assert result.finish_s[target] == pytest.approx(latency_us * 1e-6 + size / rate, abs=cycles_s)


def test_the_default_engine_is_rate_on_a_cluster_alone():
    graph = parasim.workloads.allreduce(2, 100)
    assert [parasim.simulate(graph, each).engine for each in (Cluster(), "ring-2")] == ["rate", "flit"]


@pytest.mark.parametrize(
    ("options", "slowdown"),
    [
        ("fabric=leaf-spine", 1),
        ("fabric=leaf-spine oversubscription=3", 3),
        ("fabric=leaf-spine nics_per_node=1", 2),
        ("fabric=rail oversubscription=3", 1),
    ],
)
def test_a_shift_by_three_nodes_has_the_time_of_its_narrowest_tier(options, slowdown):
    """At 3:1 a leaf holds three whole nodes, or one rail of all six."""
    graph = parasim.workloads.transfers([(rank, (rank + 6) % 12, 1e9, 0) for rank in range(12)])
    result = parasim.simulate(graph, f"dgx-h100 gpus_per_node=2 switch_ports=8 {options}")
    assert result.finish_s.max() == pytest.approx(slowdown * 1e9 / NIC, rel=1e-3)


def test_the_object_the_label_and_the_file_are_one_cluster(tmp_path):
    cluster = Cluster(
        node="dgx-b200", nodes=4, nic="200 Gb/s", oversubscription=3, routing="ecmp", queue_pairs=2
    )
    file = tmp_path / "ours.yaml"
    file.write_text(
        "version: 1\nnode: DGX-B200\nnodes: 4\nnic: 25 GB/s\noversubscription: 3:1\nrouting: ecmp\nqueue_pairs: 2"
    )
    system = load_system(cluster)
    assert system.name == "dgx-b200 nic=200Gb/s nodes=4 oversubscription=3 routing=ecmp queue_pairs=2"
    assert (system.selection.rule, system.selection.queue_pairs) == ("ecmp", 2)
    assert load_system(system.name).cluster == load_system(file).cluster == cluster
    file.write_text(json.dumps(system.settings))
    assert load_system(str(file)).cluster == cluster


def test_without_nodes_a_cluster_fits_the_workload():
    assert [load_system("dgx-h100", ranks=ranks).ranks for ranks in (1, 8, 9)] == [8, 8, 16]
    with pytest.raises(InputError, match="dgx-h100: say how many nodes"):
        load_system("dgx-h100")


def test_what_is_not_given_follows_what_is():
    assert Cluster(gpus_per_node=4).hardware.nics_per_node == 4
    assert Cluster(gpus_per_node=16).hardware.shares_nics
    assert Cluster(gpus_per_node=16).hardware.gpus_per_domain == 16
    assert Cluster(node="gb200-nvl72", gpus_per_node=2).hardware.gpus_per_domain == 72
    assert Cluster(node="mi300x", gpus_per_node=4).hardware.scale_up == 3 * 64e9
    assert Cluster(processor="tpu-v5e").hardware.processor is PROCESSORS["TPUv5e"]


def test_overrides_by_short_name():
    overrides = {"cores": 3, "message_overhead_s": "2us", "send_order": "supersim", "placement": [9, 2]}
    system = load_system("dgx-h100 nodes=2 routing=ecmp", overrides | {"routing": "adaptive"})
    end_point = system.end_point
    assert (end_point.cores, end_point.message_overhead_s, end_point.shuffles_sends) == (3, 2e-6, True)
    assert (system.gains_cores, system.placement, system.selection.rule) == (False, [9, 2], "adaptive")
    assert not load_system("dgx-h100 nodes=1").end_point.shuffles_sends
    with pytest.raises(
        InputError, match=r"override /network/router/transfer_latency: .* Use switch_latency_s"
    ):
        load_system("dgx-h100 nodes=1", {"/network/router/transfer_latency": 3})


def test_random_nodes_keeps_each_node_whole():
    def positions(seed):
        graph = parasim.workloads.allreduce(20, 1000)
        return parasim.simulate(graph, "dgx-h100 nodes=16 placement=random-nodes", seed=seed).position

    first = positions(1)
    assert (first % 8 == np.arange(20) % 8).all()
    assert [len(list(run)) for _, run in itertools.groupby(first // 8)] == [8, 8, 4]
    assert (first == positions(1)).all()
    assert (first != positions(2)).any()
    with pytest.raises(InputError, match="random-nodes needs a system that has nodes"):
        load_system("ring-4", {"placement": "random-nodes"})


@pytest.mark.parametrize(
    ("options", "cause", "fitting"),
    [
        (
            "nodes=2000 switch_ports=32",
            "at most 1,024 of these nodes, not 2,000",
            "switch_ports=40 or nodes=1024",
        ),
        ("nodes=99 switch_ports=8 fabric=dragonfly", "at most 9 of", "switch_ports=15 or nodes=9"),
        (
            "nodes=2 switch_ports=4 oversubscription=7",
            "cannot divide",
            "switch_ports=8 or oversubscription=3",
        ),
        ("nodes=2 switch_ports=2", "has too few ports", "switch_ports=4"),
        ("nodes=9000", "limit of 65,536", "nodes=8192"),
        ("nics_per_node=12", "equally many of 12 NICs", "nics_per_node=8 or 16"),
        ("gpus_per_domain=36", "no whole number of nodes", "gpus_per_domain=32 or 40"),
    ],
)
def test_a_cluster_that_cannot_be_built_says_why_and_what_would_fit(options, cause, fitting):
    with pytest.raises(InputError, match=rf"{cause}.*\. {fitting} would fit"):
        load_system(f"dgx-h100 {options}")
    key, _, value = fitting.split()[0].partition("=")
    assert Cluster(**dict(each.split("=") for each in options.split()) | {key: value})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node: dgx-h10", "line 1: node: unknown node 'dgx-h10'. Did you mean 'dgx-h100'"),
        ("node: mi300x\nfabrik: rail", "line 2: fabrik: unknown option 'fabrik'. Did you mean 'fabric'"),
        ("node: mi300x\nnic: 400", "line 2: nic: 400 is 400 bytes a second"),
        ("node: mi300x\noversubscription: 1:3", "line 2: oversubscription: it is a leaf's links down"),
        ("node: mi300x\nnic_latency_s: 2", "line 2: nic_latency_s: 2 is 2 seconds"),
        ("version: 2\nnode: mi300x", "line 1: version: this ParaSim reads version 1, not 2"),
        ("studies: {}", "a cluster's file has lines"),
    ],
)
def test_a_fault_in_a_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "c.yml").write_text(text)
    with pytest.raises(InputError, match=rf"c\.yml.*{message}"):
        load_system(tmp_path / "c.yml", ranks=8)


@pytest.mark.parametrize("engine", ["analytic", "supersim"])
def test_engines_without_a_model_of_it_refuse_a_cluster(engine):
    with pytest.raises(InputError, match=f"the {engine} engine cannot honour"):
        parasim.simulate(parasim.workloads.allreduce(16, 100), "dgx-h100 send_order=supersim", engine=engine)


def test_processors_and_nodes_have_the_figures_of_the_data_sheets(test_data):
    import pandas as pd

    sheets = pd.read_csv(test_data / "measured/hardware.csv", index_col="device").drop("H100-96GB-500W")
    for name, sheet in sheets.iterrows():
        processor = find_processor(name)
        assert (processor.tflops, processor.memory_gb) == (sheet.dense_16bit_tflops, sheet.memory_gb)
        assert processor.fp8_tflops == (
            None if math.isnan(sheet.dense_fp8_tflops) else sheet.dense_fp8_tflops
        )
        assert processor.seconds(bytes_accessed=sheet.memory_GBps * 1e9) == pytest.approx(1)
        neighbours = {"2D": 4, "3D": 6}.get(sheet.scale_up_link[4:6], 1)
        assert (
            neighbours * processor.links * processor.link_gbit_per_s == 8 * sheet.scale_up_GBps_each_direction
        )
    for name in ("dgx-a100", "dgx-h100", "dgx-h200", "dgx-b200", "gb200-nvl72", "mi300x"):
        node = Cluster(node=name).hardware
        sheet = sheets.loc[node.processor.name]
        assert (node.scale_up, node.nic * 8) == (
            sheet.scale_up_GBps_each_direction * 1e9,
            sheet.nic_gbps * 1e9,
        )
        counts = sheet[["devices_per_node", "nics_per_node", "scale_up_domain"]].tolist()
        assert [node.gpus_per_node, node.nics_per_node, node.gpus_per_domain] == counts
