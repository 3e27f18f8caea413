"""Regular topologies route by rules, without a table of all pairs."""

import numpy as np
import pytest
from routes import fabric_of

import parasim
from graphs import messages_graph
from parasim.engines.fabric import tables
from parasim.system.loading import load_system

CYCLE_S = 1561e-12


@pytest.mark.parametrize(
    ("family", "target", "routers"),
    [("fattree", 65_535, 5), ("torus-c2b4", 2 * (128 + 256 * 64), 1 + 128 + 64)],
)
def test_a_message_crosses_65536_ranks(family, target, routers):
    system = load_system(family, ranks=65_536)
    assert sum(array.nbytes for array in fabric_of(system).routes[1:]) < 10e6
    result = parasim.simulate(messages_graph([(0, target, 1, 0.0)]), system.name, engine="flow")
    assert result.finish_s[target] == pytest.approx((3 + 74 * routers) * CYCLE_S, abs=2 * CYCLE_S)


@pytest.mark.parametrize("label", ["torus-4x3c2b2", "fattree-2x3c2", "dragonfly-3x2c2", "hyperx-3x2c2"])
@pytest.mark.parametrize(("engine", "vcs"), [("flit", 2), ("flit", 3), ("flow", 2)])
def test_rules_give_what_their_table_gives(monkeypatch, label, engine, vcs):
    def run():
        work = parasim.workloads.collective("all-to-all", [list(range(12))], 3e6 if engine == "flow" else 3e4)
        overrides = {"/network/protocol_classes/0/num_vcs": vcs}
        return parasim.simulate(work, label, "direct", engine=engine, overrides=overrides)

    listed = run()
    monkeypatch.setattr(tables, "_MOST_LISTED_ROUTES", 0)
    by_rules = run()
    assert not fabric_of(load_system(label)).routes.listed
    if engine == "flit":
        assert np.array_equal(by_rules.finish_s, listed.finish_s)
    assert by_rules.finish_s.max() == pytest.approx(listed.finish_s.max(), rel=0.03)
    assert by_rules.link_bytes == pytest.approx(listed.link_bytes, rel=0.03)
