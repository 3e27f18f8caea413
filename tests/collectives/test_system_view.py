"""Algorithms that look at the system, and the caches that must not outlive what they saw."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import parasim
from parasim import InputError
from parasim.api import prepare
from parasim.collectives import check
from parasim.engines import run_program
from parasim.system.loading import load_system
from parasim.system.view import view_of
from parasim.workloads import allreduce, collective

RANDOM = {"placement": "random"}
# The member at the lowest position gathers the sum and hands it out, so that the bytes sent show what it saw.
HUB = """
import numpy as np

def hub(schedule):
    centre = schedule.system.position.argmin()
    others = np.delete(schedule.positions, centre)
    schedule.send(centre, others, after=schedule.send(others, centre, reduce=True))
"""
exec(HUB, scope := {})
hub = scope["hub"]


def spy(seen):
    def algorithm(schedule):
        seen.append(schedule.system)
        hub(schedule)

    return algorithm


def test_each_group_sees_its_own_members_where_the_engine_places_them():
    seen, groups = [], [[0, 1, 2], [5, 4, 3]]
    result = parasim.simulate(
        collective("all-reduce", groups, 800), "ring-4c2", spy(seen), overrides=RANDOM, seed=5
    )
    for group, view in zip(groups, seen, strict=True):
        assert view.position.tolist() == result.position[group].tolist()
        assert view.server.tolist() == view.domain.tolist() == (view.position // 2).tolist()
        assert group[result.bytes_sent[group].argmax()] == group[view.position.argmin()]


def test_links_are_in_physical_units_and_nothing_can_be_changed(tmp_path):
    (tmp_path / "links.csv").write_text(
        "source,target,bandwidth,latency\nrank0,a,100 Gb/s,1 us\nrank1,b,100 Gb/s,1 us\na,b,25 GB/s,2 us\n"
    )
    view = parasim.view_system(tmp_path / "links.csv")
    names = {**dict(enumerate(view.switch_names)), **{end: rank for rank, end in enumerate(view.end)}}
    links = {(names[a], names[b]): values for a, b, *values in zip(*view.links, strict=True)}
    assert len(links) == 6
    assert links[1, "b"] == pytest.approx([12.5e9, 1e-6], rel=0.01)
    assert links["b", "a"] == pytest.approx([25e9, 2e-6], rel=0.01)
    for array in (view.position, view.server, view.domain, *view.links):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_servers_and_domains_are_the_systems_own_where_it_has_them():
    system = load_system("ring-4c1", {"placement": [3, 0, 2]})
    topology = replace(
        system.topology, server_of_rank=np.array([0, 0, 1, 2]), domain_of_rank=np.array([7, 7, 7, 8])
    )
    view = view_of(replace(system, topology_or_error=topology), seed=1)
    assert (view.server.tolist(), view.domain.tolist()) == ([2, 0, 1], [8, 7, 7])


def test_a_level_of_hierarchical_sees_each_of_its_rows():
    seen = []
    label = {"algorithm": "hierarchical", "ranks_per_node": 2, "across": spy(seen)}
    view = parasim.view_system("ring-3c2", overrides=RANDOM)
    check(label, ranks=6, view=view)
    assert [each.position.tolist() for each in seen] == view.position.reshape(3, 2).T.tolist()


def test_a_program_runs_only_where_the_view_is_the_same():
    system, _, program = prepare(allreduce(4, 8), "ring-4c2", hub, None, RANDOM, seed=1)
    run_program(program, system, seed=1)
    for other, seed in ((system, 2), (load_system("ring-4c2b2", RANDOM), 1)):
        with pytest.raises(InputError, match="another system or placement"):
            run_program(program, other, seed=seed)
    assert prepare(allreduce(4, 8), "ring-4c2", "bidir-ring", None, RANDOM)[2].system_seen is None


def test_without_a_system_the_error_says_what_to_give():
    with pytest.raises(InputError, match=r"looks at the system.*--system"):
        check(hub)
    with pytest.raises(InputError, match="rank 7 has no place"):
        check(hub, ranks=8, view=parasim.view_system("ring-4"))
    with pytest.raises(InputError, match="view_system"):
        check(hub, view="ring-8")


def test_the_commands_show_the_system(cli):
    Path("hub.py").write_text(HUB)
    assert "correct on 1-8 ranks" in cli("check", "hub.py:hub", "--system", "ring-4c2").output
    cli("generate", "allreduce", "graph.pb", "--ranks", 8, "--size", 800)
    common = ("--algorithm", "hub.py:hub", "--system", "ring-4c2", "--seed", 3)
    cli("translate", "graph.pb", "out", *common, "--override", "placement=random")
    result = parasim.simulate(parasim.load("out/graph.%d.pb"), "ring-4c2", overrides=RANDOM, seed=3)
    assert result.bytes_sent.argmax() == result.position.argmin() != 0
