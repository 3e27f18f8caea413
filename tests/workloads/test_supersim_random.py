"""SuperSim's random numbers, and the stencil's orders and placements that follow from them."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from parasim.system.loading import load_system
from parasim.system.supersim.application import read_experiment
from parasim.system.supersim.labels import render_settings
from parasim.workloads.generators.supersim_random import draws, shuffle, twister


def test_the_twister_gives_the_value_that_the_cpp_standard_requires():
    state = [5489]
    for index in range(1, 312):
        state.append((6364136223846793005 * (state[-1] ^ state[-1] >> 62) + index) % 2**64)
    assert next(islice(twister(state), 9_999, None)) == 9981545732273789042


@pytest.mark.parametrize(("length", "orders"), [(0, 1), (1, 1), (2, 2), (3, 6), (4, 24)])
def test_every_order_is_as_likely(length, orders):
    numbers, seen = draws(1), Counter()
    for _ in range(300 * orders):
        shuffle(items := list(range(length)), numbers)
        seen[tuple(items)] += 1
    assert list(seen.values()) == pytest.approx([300] * orders, rel=0.25)


@pytest.mark.parametrize(
    ("label", "vcs", "in_supersim"),
    [
        ("torus-3x2c2b2", 2, [3, 5, 6, 11, 1, 2, 10, 9, 8, 4, 7]),
        ("ring-5", 4, [4, 3, 2, 1]),
        ("mesh-3x2c2", 2, [9, 11, 8, 7, 10, 6, 1, 4, 2, 3, 5]),
        ("mesh-3x2c2", 1, [11, 2, 3, 10, 5, 6, 4, 8, 1, 7, 9]),
        ("singlerouter-5", 2, [2, 1, 4, 3]),
        ("hyperx-3x2c2b2", 2, [1, 6, 4, 9, 7, 2, 11, 8, 10, 5, 3]),
        ("dragonfly-4x2c2", 2, [14, 9, 5, 15, 4, 8, 10, 11, 7, 1, 13, 2, 12, 3, 6]),
        ("fattree-2x2c2", 2, [7, 3, 5, 2, 1, 4, 6]),
        ("fattree-2x2c2", 1, [1, 7, 4, 3, 5, 6, 2]),
    ],
)
def test_a_seed_gives_supersims_placement_and_send_order(tmp_path, label, vcs, in_supersim):
    """Every process sends to all others. Compared are the ranks to which rank 0 sends, in their order."""
    np.savetxt(tmp_path / "halo.csv", 1 - np.eye(load_system(label).ranks), fmt="%d", delimiter=",")
    terminal = {"num_iterations": 1, "max_packet_size": 1, "collective_size": 0, "compute_delay": 1}
    settings = json.loads(render_settings(label))
    settings["workload"]["applications"][0] = {
        "type": "stencil",
        "process_placement": "random",
        "send_order": "random",
        "exchange_messages": "halo.csv",
        "stencil_terminal": terminal | {"exchange_protocol_class": 0, "collective_protocol_class": 0},
    }
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    changes = {"/simulator/random_seed": 2**40 + 7, "/network/protocol_classes/0/num_vcs": vcs}
    (loop,) = read_experiment(tmp_path / "settings.json", changes).graph.entry.instructions
    (exchange,) = loop.subroutines[0].instructions[-1].subroutines
    sends = (each for each in exchange.instructions if each.opcode == "send")
    assert [to for send in sends for source, to in send.groups if source == 0] == in_supersim
