"""The compact program says what the expanded one does, in far fewer nodes."""

import random
from collections import Counter
from graphlib import TopologicalSorter
from itertools import permutations

import numpy as np
import pytest

import parasim
from parasim import InputError, engines, limits
from parasim.arrays import offsets
from parasim.collectives.forms import Shape
from parasim.engines.engine import Engine
from parasim.graph.individualise import individualise
from parasim.system.loading import load_system
from parasim.translation.config import translation_of_label
from parasim.translation.lower import make_plan
from parasim.translation.plan import FEW_MESSAGES
from parasim.translation.program import Kind, Program
from parasim.workloads import allreduce, collective

GROUPS = [[*range(12)], random.Random(1).sample(range(12, 24), 12)]
SINGLE_FORMS = [
    ("unidir-ring", "reduce-scatter"),
    ("direct", "all-to-all"),
    ("chain chunks=3", "broadcast"),
    ("chain chunks=3", "reduce"),
    ("double-binary-tree chunks=4", "all-reduce"),
    ("double-binary-tree chunks=2", "reduce"),
]
SEVERAL_FORMS = [
    ("bidir-ring", "all-reduce"),
    ("direct", "all-reduce"),
    ("torus-ile dimension_widths=3x4 concentration=2", "all-reduce"),
    ("torus-sle dimension_widths=3x4 concentration=2", "all-gather"),
    ("hierarchical ranks_per_node=4 across=bidir-ring", "all-reduce"),
    ("hierarchical ranks_per_node=3 within=chain across=double-binary-tree across.chunks=2", "all-reduce"),
]


def plan_of(label, graph):
    return make_plan(graph, translation_of_label({"algorithm": label}, None))


def activities_of(program):
    """Each as its number, its members' SEND nodes and its pairs: (source, target, tree, reduces)."""
    table = program.activities
    members, pairs = offsets(table.members), offsets(table.pairs)
    listed = list(zip(table.source, table.target, table.tree, table.reduces, strict=True))
    for number, (shape, original) in enumerate(zip(table.shape, table.originals(), strict=True)):
        sends = table.send[members[number] : members[number + 1]]
        if shape == Shape.EXCHANGE:
            yield number, sends, [(*ends, 0, True) for ends in permutations(program.rank[sends], 2)]
        else:
            yield number, sends, listed[pairs[original] : pairs[original + 1]]


def messages_of(program):
    plain = np.flatnonzero((program.kind == Kind.SEND) & (program.peer >= 0))
    found = Counter(zip(program.rank[plain], program.peer[plain], program.bytes[plain].round(6), strict=True))
    for number, _, pairs in activities_of(program):
        for source, target, *_ in pairs:
            found[source, target, program.activities.bytes[number].round(6)] += program.activities.repeats[
                number
            ]
    return found


def by_rank(program, kind, column):
    return np.bincount(program.rank, (program.kind == kind) * getattr(program, column))


@pytest.mark.parametrize(("label", "opcode"), SINGLE_FORMS + SEVERAL_FORMS)
def test_both_programs_have_the_same_messages_and_reductions(label, opcode):
    plan = plan_of(label, collective(opcode, GROUPS, 1e6, reduction_s=1e-3))
    compact, expanded = plan.compact(), plan.expand()
    assert len(compact.activities.shape) and not len(expanded.activities.shape)
    assert messages_of(compact) == messages_of(expanded)
    for totals in ((Kind.SEND, "bytes"), (Kind.REDUCE, "seconds")):
        assert by_rank(compact, *totals) == pytest.approx(by_rank(expanded, *totals))
    for number, sends, _ in activities_of(compact):
        assert set(compact.parameter[sends]) == {-1 - number}
        assert set(compact.kind[compact.partner[sends]]) == {Kind.RECV}


def longest_chain(program, number, pairs, hop_s):
    """By the rules that `translation.activities` states."""
    table = program.activities
    times = [
        hop_s[source, target] + reduces * table.reduction_s[number] for source, target, _, reduces in pairs
    ]
    if table.shape[number] == Shape.RING:
        return max(np.roll(times, -first)[: table.depth[number]].sum() for first in range(len(times)))
    if table.shape[number] == Shape.EXCHANGE:
        return max(times)
    arrived = Counter()
    for (source, target, tree, _), time in zip(pairs, times, strict=True):
        arrived[tree, target] = max(arrived[tree, target], arrived[tree, source] + time)
    return max(arrived.values())


def finish_s(program, hop_s):
    """With unlimited bandwidth and cores."""
    waits = {node: [] for node in range(len(program))}
    for before, after in zip(program.before.tolist(), program.after.tolist(), strict=True):
        waits[after].append((before, 0))
    for node in np.flatnonzero((program.kind == Kind.RECV) & (program.peer >= 0)):
        waits[node].append((program.partner[node], hop_s[program.peer[node], program.rank[node]]))
    for number, sends, pairs in activities_of(program):
        time = longest_chain(program, number, pairs, hop_s)
        for receive in program.partner[sends]:
            waits[receive] += [(send, time) for send in sends]
    ends = {}
    for node in TopologicalSorter({node: dict(each) for node, each in waits.items()}).static_order():
        ends[node] = (
            max((ends[before] + time for before, time in waits[node]), default=0) + program.seconds[node]
        )
    return max(ends.values())


@pytest.mark.parametrize(("label", "opcode"), SINGLE_FORMS)
def test_the_table_gives_the_longest_chain_of_unequal_hops(label, opcode):
    plan = plan_of(label, collective(opcode, GROUPS, 1e6))
    compact, expanded, hop_s = plan.compact(), plan.expand(), np.random.default_rng(1).random((24, 24))
    assert finish_s(compact, hop_s) == pytest.approx(finish_s(expanded, hop_s))
    assert set(compact.activities.depth) == {finish_s(expanded, np.ones((24, 24)))}


@pytest.mark.parametrize(
    "label", ["bidir-ring", "hierarchical ranks_per_node=4 within=unidir-ring across=unidir-ring"]
)
def test_activities_wait_for_each_other_and_for_their_reductions(label):
    plan, hop_s = plan_of(label, allreduce(12, 1e6, reduction_s=5)), np.ones((12, 12))
    assert finish_s(plan.compact(), hop_s) == pytest.approx(finish_s(plan.expand(), hop_s))


def test_the_graphs_of_the_ranks_give_the_activities_that_one_graph_does():
    graph = collective("all-reduce", GROUPS, 1e6)
    per_rank = {rank: individualise(graph, rank) for rank in range(24)}
    assert messages_of(plan_of("bidir-ring", per_rank).compact()) == messages_of(
        plan_of("bidir-ring", graph).expand()
    )


@pytest.mark.parametrize(
    ("label", "opcode", "nodes"),
    [("unidir-ring", "all-reduce", 9), ("direct", "all-to-all", 7), ("chain chunks=8192", "broadcast", 7)],
)
def test_a_plan_too_large_to_expand_is_compact_and_names_the_way_out(label, opcode, nodes):
    plan = plan_of(label, collective(opcode, [range(8192)], 1e9))
    assert len(plan.compact()) == nodes * 8192
    with pytest.raises(InputError, match=r"messages in one collective.*`engine: rate`"):
        plan.expand()


def test_no_way_out_is_named_where_there_is_none(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PROGRAM_NODES", 100)
    with pytest.raises(InputError, match=r"limit of 100$"):
        plan_of("bidir-ring", allreduce(8, 8)).expand()


def test_a_compact_program_is_stored_whole(tmp_path):
    program = plan_of("bidir-ring", allreduce(5, 1000)).compact()
    program.save(tmp_path / "program.npz")
    assert messages_of(Program.load(tmp_path / "program.npz")) == messages_of(program)


def test_each_engine_gets_the_program_that_its_record_asks_for(monkeypatch):
    graph, system = allreduce(4, 1000), load_system("ring-4")
    plan = plan_of("bidir-ring", graph)
    direct = parasim.simulate(graph, "ring-4", "bidir-ring", engine="analytic")
    assert engines.run_program(plan, system, "analytic").finish_s.tolist() == direct.finish_s.tolist()
    with pytest.raises(InputError, match="flit engine cannot run a compact program"):
        engines.run_program(plan.compact(), system, "flit")

    monkeypatch.setattr(Engine, "run", lambda self, program, *_: len(program.activities.shape))
    assert engines.run_program(plan, system, "rate") == 0
    monkeypatch.setitem(FEW_MESSAGES, Shape.RING, 47)
    assert engines.run_program(plan, system, "rate") == 4
    assert parasim.simulate(graph, "ring-4", "bidir-ring", engine="rate") == 4
    assert not len(engines.program_for(plan, "auto").activities.shape)
    monkeypatch.setattr(limits, "MAX_MESSAGES", 10)
    assert engines.run_program(plan, system, "auto") == 4
