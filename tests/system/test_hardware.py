"""Each router setting is honoured, without effect, or refused by name."""

import re

import pytest

import parasim
from parasim.system.loading import load_system

ROUTER, TRAFFIC = "/network/router", "/network/protocol_classes/0"
SCHEDULER, SENSOR = f"{ROUTER}/output_crossbar_scheduler", f"{ROUTER}/congestion_sensor"
END_POINT = "/workload/applications/0/graph_terminal"
PACKETS = {f"{END_POINT}/max_packet_size": 4}
ADAPTIVE = {f"{TRAFFIC}/routing/reduction/algorithm": "least_congested_minimal"}


@pytest.mark.parametrize(
    ("pointer", "value", "others"),
    [
        ("/simulator/router_cycle_time", 2000, {}),
        (f"{ROUTER}/architecture", "shared_memory", {}),
        (f"{ROUTER}/store_and_forward", False, {}),
        (f"{SCHEDULER}/allocator/type", "wavefront", {}),
        (f"{SCHEDULER}/allocator/resource_arbiter/type", "dual_stage_class", {}),
        (f"{SCHEDULER}/full_packet", False, PACKETS),
        (f"{SCHEDULER}/packet_lock", False, PACKETS),
        (f"{TRAFFIC}/routing/mode", "port", {}),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(pointer, value, others):
    with pytest.raises(parasim.InputError, match=f"{re.escape(pointer)} = .*engine: supersim"):
        _ = load_system("torus-4x4c2", {pointer: value} | others).router


@pytest.mark.parametrize(
    ("label", "overrides", "complaint"),
    [
        ("singlerouter-4", ADAPTIVE, "no effect on a single router"),
        ("ring-4", ADAPTIVE | {f"{SENSOR}/mode": "normalized_vc"}, "cannot be normalized"),
        ("ring-4", {f"{END_POINT}/protocol_class": 1}, "must be a list that has class 1"),
        ("ring-4", {f"{ROUTER}/architecture": "input_queued"}, "crossbar/latency is missing"),
        ("ring-4", {f"{ROUTER}/output_queue_depth": 0}, "output_queue_depth"),
        ("ring-4", {f"{ROUTER}/output_queue_depth": "inf"}, 'output_queue_depth.*"infinite"'),
        ("ring-4", {f"{ROUTER}/input_queue_mode": "tailored"}, "input_queue_min is missing"),
    ],
)
def test_unsound_settings_are_refused(label, overrides, complaint):
    with pytest.raises(parasim.InputError, match=complaint):
        _ = load_system(label, overrides).router


def test_a_second_protocol_class_matters_only_where_whole_ports_are_sensed():
    first = load_system("ring-4").settings["network"]["protocol_classes"][0]
    two = {"/network/protocol_classes": [first, first]} | ADAPTIVE
    assert load_system("ring-4", two).router == load_system("ring-4", ADAPTIVE).router
    assert load_system("ring-4", two | {f"{TRAFFIC}/routing/mode": "port_min"}).router.vcs == 4


def test_all_settings_in_the_way_are_named_at_once():
    in_the_way = {
        "/simulator/router_cycle_time": 2000,
        f"{ROUTER}/vc_scheduler/allocator/client_arbiter/type": "dual_stage_class",
        f"{TRAFFIC}/routing/adaptivity_type": "dimension_order",
        f"{TRAFFIC}/routing/bias_mode": "bimodal",
    }
    with pytest.raises(parasim.InputError) as error:
        _ = load_system("hyperx-3x3 routing=dal router=input-queued", in_the_way).router
    assert all(f"{pointer} = " in str(error.value) for pointer in in_the_way)
