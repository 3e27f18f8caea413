"""An engine refuses by name whatever its record does not list, and names the engines that can."""

import re
from dataclasses import replace

import networkx as nx
import pytest

import parasim
from parasim.engines import ENGINES
from parasim.engines.features import Feature
from parasim.engines.needs import needs_of
from parasim.system.loading import load_system
from parasim.translation.config import translation_of_label
from parasim.translation.lower import lower

TRAFFIC = "/network/protocol_classes/0"
APPLICATION = load_system("ring-4").settings["workload"]["applications"][0]
ASKED_BY = {
    Feature.TIMELINE: {"log": "log.csv"},
    Feature.IN_NETWORK: {"system": "singlerouter-4", "algorithm": "in-network"},
    Feature.PROTOCOL: {"system": "dgx-h100"},
    Feature.JOBS: {"graph": parasim.workloads.together([parasim.workloads.allreduce(2, 1000)] * 2)},
    Feature.PLACEMENT: {"overrides": {"placement": "random"}},
    Feature.CORES: {"overrides": {"cores": 2}},
    Feature.MESSAGE_OVERHEAD: {"overrides": {"message_overhead_s": 1e-6}},
    Feature.PROGRAM_ORDER: {"overrides": {"send_order": "program"}},
    Feature.TUNED_NETWORK: {"overrides": {"/network/router/transfer_latency": 9}},
    Feature.OTHER_SYSTEMS: {"overrides": {"/workload/applications": [APPLICATION, {"type": "blast"}]}},
    Feature.CUSTOM_TOPOLOGY: {"system": nx.path_graph(4)},
    Feature.UNEQUAL_RANK_LINKS: {"system": nx.Graph([(f"gpu{n}", "a", {"speed": n + 1}) for n in range(4)])},
    Feature.OTHER_ROUTERS: {"overrides": {"/network/router/store_and_forward": False}},
    Feature.PIPELINED_ROUTER: {"system": "ring-4 routing=valiant"},
    Feature.FINITE_QUEUES: {"overrides": {"/network/router/output_queue_depth": 16}},
    Feature.ADAPTIVE_INJECTION: {"overrides": {f"{TRAFFIC}/injection/adaptive": True}},
    Feature.ADAPTIVE_ROUTING: {
        "overrides": {f"{TRAFFIC}/routing/reduction/algorithm": "least_congested_minimal"}
    },
    Feature.ROUTING_BY_PORT: {"overrides": {f"{TRAFFIC}/routing/mode": "port_ave"}},
    Feature.SLOW_ROUTING: {"overrides": {f"{TRAFFIC}/routing/latency": 4}},
    Feature.BACK_PRESSURE: {"overrides": {"/network/router/input_queue_depth": 2}},
    Feature.FIXED_PORT: {"system": "ring-4b2", "overrides": {f"{TRAFFIC}/injection/fixed_msg_vc": True}},
    Feature.HASHED_FLOWS: {"overrides": {"routing": "ecmp"}},
    Feature.SPLIT_FLOWS: {"overrides": {"routing": "adaptive"}},
    Feature.SYNTHETIC_TRAFFIC: {"overrides": {"background": "uniform load=0.1"}},
    Feature.LINK_FAULTS: {"faults": [{"nic_of_rank": 0, "share": 0.5}]},
    Feature.SLOW_RANKS: {"faults": [{"rank": 0, "slowdown": 2}]},
    Feature.JITTER: {"faults": [{"jitter": 0.1}]},
    Feature.TIMED_FAULTS: {"faults": [{"rank": 0, "slowdown": 2, "from_s": 1}]},
}
WORK = parasim.workloads.allreduce(4, 1000)


def test_the_papers_system_asks_for_no_feature():
    assert needs_of(lower(WORK, translation_of_label("unidir-ring", None)), load_system("ring-4")) == {}


@pytest.mark.parametrize("feature", Feature)
def test_an_engine_whose_record_lacks_a_feature_refuses_it(feature, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    able = [name for name, engine in ENGINES.items() if feature in engine.features]
    lacking = replace(ENGINES["flit"], name="flow", features=frozenset(Feature) - {feature})
    monkeypatch.setitem(ENGINES, "flow", lacking)
    with pytest.raises(
        parasim.InputError, match=f"{re.escape(feature.value)}, which the flow engine lacks"
    ) as error:
        parasim.simulate(**{"graph": WORK, "system": "ring-4", "engine": "flow"} | ASKED_BY[feature])
    named = re.findall(r"`engine: (\w+)`", str(error.value))
    assert named and set(named) <= set(able) - {"flow"}


def test_two_features_that_no_engine_has_together():
    overrides = {"placement": "random", "/network/router/store_and_forward": False}
    with pytest.raises(
        parasim.InputError, match=r"No engine takes these together: /parasim/placement; .*store_and_forward"
    ):
        parasim.simulate(WORK, "ring-4", overrides=overrides)
