"""Port groups against the load of every port, worked out pair by pair from the routing table."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from routes import fabric_of

from parasim.engines.flow.port_groups import find_port_groups
from parasim.system.loading import load_system
from parasim.system.routing.candidates import look_up


def loads(fabric, source, destination):
    """The share of a message that each queue of the fabric takes, beyond the interface."""
    load, places = np.zeros(len(fabric.queue_station)), {fabric.router_of_rank[source]: 1.0}
    while places:
        onward = Counter()
        for station, share in places.items():
            options = look_up(fabric.routes.rules(), station, fabric.router_of_rank[destination])
            options = fabric.first_ejection_set + destination if options < 0 else options
            queues = fabric.options[fabric.set_start[options] : fabric.set_start[options + 1]]
            for queue in queues:
                load[queue] += share / len(queues)
                if queue >= fabric.first_link_port * fabric.vcs:
                    onward[fabric.queue_station[queue]] += share / len(queues)
        places = onward
    return load


@pytest.mark.parametrize(
    ("label", "overrides"),
    [
        ("torus-4x2c1b2", {"/network/dimension_weights": [2, 1]}),
        ("ring-4", {"/network/protocol_classes/0/num_vcs": 3}),
        ("mesh-3x2", {}),
        ("fattree-2x3c2", {}),
        ("hyperx-3x2", {}),
        ("dragonfly-3x2", {}),
    ],
)
def test_every_pair_of_ranks_loads_merged_queues_alike(label, overrides):
    system = load_system(label, overrides)
    fabric = fabric_of(system)
    groups = find_port_groups(fabric, fixes_message_queue=False)
    queue_of, first_link = groups.queue_of, fabric.first_link_port * fabric.vcs
    for source, destination in product(range(system.ranks), repeat=2):
        load = loads(fabric, source, destination)
        np.testing.assert_allclose(load, (np.bincount(queue_of, load) / np.bincount(queue_of))[queue_of])
        is_used = groups.used_queues(fabric, np.array([source]), np.array([destination]))
        assert is_used[queue_of][first_link:].tolist() == (load > 0)[first_link:].tolist()


def test_a_fat_tree_has_one_group_each_way_between_two_stages():
    fabric = fabric_of(load_system("fattree-4x3c4"))  # 12 edge switches in 3 pods
    of_link = find_port_groups(fabric, fixes_message_queue=False).of_port[fabric.first_link_port :]
    assert Counter(Counter(of_link.tolist()).values()) == {4: 2 * 12, 16: 2 * 3}
