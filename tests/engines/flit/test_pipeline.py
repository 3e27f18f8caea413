"""The pipeline kernel, against SuperSim's single messages and closed forms. tests/cli has its runs under load."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import parasim
from parasim.system.loading import load_system
from parasim.system.readers.label_options import ROUTERS, ROUTINGS
from parasim.system.supersim.overrides import parse_override
from parasim.workloads import transfers

ROUTER, TRAFFIC = "/network/router", "/network/protocol_classes/0"
END_POINT = "/workload/applications/0/graph_terminal"
PACKET, FLIT, CYCLE_S = f"{END_POINT}/max_packet_size", 128, 1561e-12
SHAPES = {
    "torus": "4x3",
    "mesh": "4x3",
    "singlerouter": "12",
    "fattree": "2x2c3",
    "hyperx": "3x2x2",
    "dragonfly": "4x3",
}


def run(messages, system, overrides=None, **options):
    """Messages are (source, target, flits)."""
    graph = transfers([(source, target, flits * FLIT, 1e-12) for source, target, flits in messages])
    return parasim.simulate(graph, system, overrides=overrides, **options)


def cycles(*arguments):
    """From the first edge of the clock, by rank."""
    return np.round(run(*arguments).finish_s / CYCLE_S) - 1


def inner_flits(result, system):
    return result.link_bytes[load_system(system).topology.between_switches] / FLIT


def test_single_messages_arrive_at_supersims_tick(reference):
    cases = pd.read_csv(reference / "pipeline_message.csv")
    assert len(cases) == 60
    for case in cases.itertuples():
        path, overrides = reference / f"load_latency/{case.system}.json", case.override.split()
        with pytest.warns(parasim.ParaSimWarning, match="takes the place"):
            terminal = load_system(path, dict(map(parse_override, overrides))).settings
        terminal = terminal["workload"]["applications"][0]["blast_terminal"]
        sizes = terminal["message_size_distribution"]
        flits = sizes.get("max_message_size") or sizes["message_size"]
        overrides = dict(map(parse_override, overrides)) | {PACKET: terminal["max_packet_size"]}
        with pytest.warns(parasim.ParaSimWarning, match="takes the place"):
            finish_s = parasim.simulate(
                transfers([(0, 1, flits * FLIT, 0)]), path, overrides=overrides
            ).finish_s
        assert round(finish_s[1] * 1e12) - 1 == case.message_latency_ticks, case.override


@pytest.mark.parametrize("router", ROUTERS[1:])
def test_a_head_takes_as_long_through_each_router_of_a_label(router):
    assert cycles([(0, 3, 1)], f"mesh-4 router={router}")[3] == cycles([(0, 3, 1)], "mesh-4")[3] == 3 + 4 * 74


@pytest.mark.parametrize("packet", [1, 4])
def test_one_vc_idles_for_a_cycle_after_each_packet(packet):
    short, long = (
        cycles([(0, 1, packets * packet)], "singlerouter-2 router=input-queued vcs=1", {PACKET: packet})[1]
        for packets in (10, 110)
    )
    assert long - short == 100 * (packet + 1)


@pytest.mark.parametrize("router", ROUTERS)
@pytest.mark.parametrize(("kind", "routing"), [(kind, each) for kind in SHAPES for each in ROUTINGS[kind]])
def test_each_label_delivers_an_exchange_through_shallow_queues(kind, routing, router):
    """Too few classes of VCs would deadlock here."""
    system = f"{kind}-{SHAPES[kind]} routing={routing} router={router}"
    shallow = {PACKET: 2, f"{ROUTER}/input_queue_depth": 4, f"{ROUTER}/output_queue_depth": 4}
    result = run(
        [(one, other, 12) for one in range(12) for other in range(12) if one != other], system, shallow
    )
    assert (result.link_bytes[load_system(system).topology.to_ranks] == 11 * 12 * FLIT).all()


@pytest.mark.parametrize(("label", "mean_hops"), [("ring-5", 2 * 6 / 5), ("mesh-3", 1 + 2 / 3)])
def test_valiant_goes_by_way_of_any_router(label, mean_hops):
    system = f"{label} routing=valiant"
    assert inner_flits(run([(0, 1, 4000)], system), system).sum() == pytest.approx(4000 * mean_hops, rel=0.03)


@pytest.mark.parametrize(
    "system",
    ["dragonfly-5x2c2 routing=ugal", "dragonfly-5x2c2 routing=progressive-ugal", "hyperx-5c4 routing=dal"],
)
def test_detours_are_taken_only_under_load(system):
    minimal, alone = system.split()[0], [(0, 4, 1)]
    assert inner_flits(run(alone, system), system).sum() == inner_flits(run(alone, minimal), minimal).sum()
    crowd = [(rank, rank + 4, 3000) for rank in range(4)]  # over one link
    assert cycles(crowd, minimal).max() > 12_000 > 1.5 * cycles(crowd, system).max()


def test_with_one_vc_a_flow_keeps_one_path():
    system = "fattree-2c4 routing=flow vcs=1"
    assert sorted(inner_flits(run([(0, 5, 100)], system), system))[-3:] == [0, 100, 100]


def test_without_the_least_common_ancestor_every_packet_climbs_to_the_top():
    result = run([(0, 1, 10)], "fattree-2x2c2", {f"{TRAFFIC}/routing/least_common_ancestor": False})
    assert inner_flits(result, "fattree-2x2c2").sum() == 4 * 10


@pytest.mark.parametrize(("greater", "first"), [(False, 2), (True, 3)])
def test_a_comparing_arbiter_serves_by_age(greater, first):
    """Two messages share the middle link of a row, each in a VC of its own."""
    by_age = {"type": "comparing", "greater": greater}
    overrides = {
        PACKET: 100,
        "/metadata_handler": {"type": "creation_timestamp", "algorithm": "message", "delay": 0},
        f"{ROUTER}/crossbar_scheduler": {
            "allocator": {"type": "r_separable", "slip_latch": True, "resource_arbiter": by_age},
            **dict.fromkeys(("full_packet", "packet_lock", "idle_unlock"), False),
        },
    }
    graph = transfers([(0, 2, 100 * FLIT, 1e-12), (1, 3, 100 * FLIT, 5e-9)])
    finish_s = parasim.simulate(graph, "mesh-2c2 router=input-queued", overrides=overrides).finish_s
    assert round(finish_s[first] / CYCLE_S) == 3 + 2 * 74 + 99 + (4 if greater else 1)


def test_a_protocol_class_has_its_own_vcs_and_routing():
    first = load_system("ring-5").settings["network"]["protocol_classes"][0]
    second = first | {"num_vcs": 4, "routing": first["routing"] | {"algorithm": "valiants"}}
    hops = [
        inner_flits(
            run(
                [(0, 1, 1000)],
                "ring-5",
                {"/network/protocol_classes": [first, second], f"{END_POINT}/protocol_class": own},
            ),
            "ring-5",
        ).sum()
        for own in (0, 1)
    ]
    assert hops == [1000, pytest.approx(2400, rel=0.06)]


STICKY = {
    PACKET: 16,
    f"{ROUTER}/input_queue_depth": 2,
    f"{ROUTER}/output_crossbar_scheduler/full_packet": False,
    f"{ROUTER}/output_crossbar_scheduler/idle_unlock": False,
}


def test_a_deadlock_is_reported_with_its_circle_of_vcs():
    """Each packet locks its first link, and waits for the next one round the ring."""
    with pytest.raises(parasim.DeadlockError, match="packet_lock") as error:
        run([(rank, (rank + 2) % 5, 16) for rank in range(5)], "ring-5 router=input-queued", STICKY)
    for rank in range(5):
        assert f"from router ({rank}) to router ({(rank + 1) % 5})" in str(error.value)


def test_a_deadlock_is_found_while_other_traffic_flows():
    circle = [(rank, (rank + 2) % 5, 16) for rank in range(5)]
    with pytest.raises(parasim.DeadlockError, match=r"after \S+ s") as error:
        run(
            [*circle, (5, 6, 10**8)],
            "torus-5x2 router=input-queued",
            STICKY | {f"{TRAFFIC}/injection/fixed_msg_vc": True},
        )
    assert float(str(error.value).split("after ")[1].split()[0]) < 10**8 * CYCLE_S


@pytest.mark.parametrize(
    ("system", "options", "complaint"),
    [
        ("ring-4 routing=valiant vcs=3", {}, "must be 4 or more"),
        ("ring-4 routing=ugal", {}, "ugal needs a hyperx or a dragonfly. A ring takes.*valiant"),
        ("ring-4 routing=ugly", {}, "unknown routing 'ugly'.*valiant"),
        ("ring-4 router=input-queued router=output-queued", {}, "given twice"),
        (
            "ring-4 router=input-queued",
            {"overrides": {f"{ROUTER}/output_crossbar/latency": 9}},
            "unknown key",
        ),
        ("ring-4 rooter=input-queued", {}, "router"),
        ("ring-4 router=input-queued", {"overrides": {PACKET: 201}}, "does not fit in the 200"),
        ("ring-4 router=input-queued", {"engine": "flow"}, "cannot honour router=input-queued"),
        ("ring-4 routing=valiant", {"engine": "rate"}, "cannot honour routing=valiant"),
        ("ring-4 routing=valiant", {"engine": "analytic"}, "cannot honour routing=valiant"),
        ("ring-4 routing=valiant", {"faults": [{"nic_of_rank": 0, "share": 0.5}]}, "a fault of a link"),
        (
            "singlerouter-4 router=input-queued",
            {"overrides": {"/simulator/router_cycle_time": 100}},
            "overfills the 140 flits",
        ),
    ],
)
def test_what_cannot_run_is_refused(system, options, complaint):
    with pytest.raises(parasim.InputError, match=complaint):
        run([(rank, 0, 500) for rank in (1, 2, 3)], system, **options)


def test_an_override_may_give_an_option_of_a_label():
    overridden = load_system("dragonfly-c2 routing=valiant", {"routing": "UGAL", "vcs": 6}, ranks=12)
    assert overridden.name == "dragonfly-3x2c2b1 routing=ugal vcs=6"
    assert overridden.settings == load_system(overridden.name).settings


def test_a_rule_of_selection_takes_the_place_of_a_labels_own_routing():
    overridden = load_system("ring-4 routing=valiant", {"routing": "spray"})
    assert overridden.settings["network"] == load_system("ring-4").settings["network"]
    assert load_system("ring-4 routing=valiant", {"routing": "ecmp"}).selection.rule == "ecmp"


def test_a_file_that_lends_its_network_tells_how_to_have_traffic_beside_the_graph(reference):
    path, graph = reference / "load_latency/single_iq_uniform.json", transfers([(0, 1, 500 * FLIT, 0)])
    with pytest.warns(parasim.ParaSimWarning, match='background="uniform load=0.2"'):
        alone, beside = (
            parasim.simulate(graph, path, overrides={"background": each}).finish_s[1]
            for each in ("none", "uniform load=0.2")
        )
    assert beside > alone


def test_a_topology_of_ones_own_takes_an_input_queued_router():
    router = load_system("ring-4 router=input-queued").settings["network"]["router"]
    assert cycles([(0, 2, 1)], nx.path_graph(3), {ROUTER: router})[2] == 3 + 3 * 74


def test_the_network_of_each_of_supersims_examples_runs_a_graph(test_data):
    refused = set()
    for path in sorted(test_data.glob("upstream/supersim/config/*.json")):
        lends = json.loads(path.read_text())["workload"]["applications"][0]["type"] != "paragraph"
        try:
            with pytest.warns(parasim.ParaSimWarning) if lends else np.errstate():
                run([(0, 1, 50), (1, 0, 50)], path)
        except parasim.InputError:
            refused.add(path.stem)
    assert refused == {
        *("butterfly_iq_blast_pulse", "fattree_iq_simplemem_pulse"),
        *("interfaceonly1_ioq_blast", "interfaceonly2_ioq_blast"),
    }
