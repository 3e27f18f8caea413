"""The graphs that we write: they do what their composite does, and ParaGraph's own tools can run them."""

import random
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from random_graphs import SYSTEM, graphs_with_configs

import parasim
from graphs import graph_of, loop
from parasim.api import prepare
from parasim.engines import run_program
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.translation.program import Kind

NO_CHANCE = {"/parasim/send_order": "program", "/network/protocol_classes/0/num_vcs": 1}


@pytest.mark.parametrize(("cores", "cases"), [(1, 60), (2, 20)])
def test_random_graphs_take_the_time_of_their_translation(cores, cases):
    run = {"system": SYSTEM, "overrides": NO_CHANCE | {"cores": cores}}
    gaps = []

    @settings(max_examples=cases)
    @given(graphs_with_configs())
    def compare(case):
        graph, config = case
        with warnings.catch_warnings(action="ignore", category=parasim.ParaSimWarning):
            direct = parasim.simulate(graph, translation=config, **run)
            spelt_out = parasim.simulate(parasim.translate(graph, config), **run)
        np.testing.assert_allclose(spelt_out.bytes_sent, direct.bytes_sent)
        gaps.append(np.abs(spelt_out.finish_s / direct.finish_s - 1).max())
        # Messages of different ranks that set out at the same instant may pass the router in either order.
        assert gaps[-1] < 0.01

    compare()
    assert np.median(gaps) == 0


def graph_of_nulls(seed):
    chance, build = random.Random(seed), Builder()
    made = []
    for number in range(8):
        after = chance.sample(made, min(len(made), chance.randrange(4)))
        opcode = chance.choice(["null", "delay"])
        made.append(build.instruction(f"{opcode}{number}", opcode, after, seconds=1e-6))
    chance.shuffle(made)
    return Graph("nulls", build.subroutine("main", made))


def releases_twice(subroutine):
    """A scheduler that asks whether all operands have finished, and forgets whom it has released."""
    queue, finished = [], set()

    def release(instruction):
        if instruction.opcode == "null":
            finish(instruction)
        else:
            queue.append(instruction)

    def finish(instruction):
        finishes.append(instruction.id)
        finished.add(instruction.id)
        for user in subroutine.instructions:
            if instruction.id in user.operand_ids and finished.issuperset(user.operand_ids):
                release(user)

    finishes = []
    for each in subroutine.instructions:
        if not each.operand_ids or each in queue:
            release(each)
    while queue:
        finish(queue.pop(0))
    return len(finishes) > len(finished)


def order_of_delays(graph):
    system, _, program = prepare(graph, "ring-2", None, None, None)
    nodes = run_program(program, system, "flit", 1, False, trace=True).trace.node
    return [program.origins[program.origin[node]].name for node in nodes if program.kind[node] == Kind.DELAY]


def test_nulls_release_no_user_twice_and_the_order_of_work_stays():
    graphs = [graph_of_nulls(seed) for seed in range(60)]
    assert sum(releases_twice(graph.entry) for graph in graphs) > 20
    for graph in graphs:
        translated = parasim.translate(graph, {})[0]
        assert not releases_twice(translated.entry)
        assert order_of_delays(translated) == order_of_delays(graph)


def test_a_loop_in_which_a_rank_does_nothing_runs_once():
    """ParaGraph's scheduler would overflow its stack."""
    build = Builder()
    barrier = build.instruction("barrier", "barrier", groups=((0, 1),))
    last = build.instruction("last", "barrier", groups=((0, 2),))
    graph = graph_of(build, [loop(build, [barrier], 100_000), last])
    graphs = parasim.translate(graph, {"collective": {"barrier": {"algorithm": "centralized"}}})
    loops = [next(each for each in graphs[rank].entry.walk() if each.opcode == "while") for rank in range(3)]
    assert [each.subroutines[0].count for each in loops] == [100_000, 100_000, 1]


def test_halves_without_a_bond_are_refused_before_any_file_is_written():
    build = Builder()
    start = build.instruction("start", "send-start", bytes_in=8, groups=((0, 1),))
    done = build.instruction("done", "recv-done", [start], bytes_out=8, groups=((0, 1),))
    with pytest.raises(parasim.InputError, match=r"'start'.*bonded_instruction_id"):
        parasim.translate(graph_of(build, [start, done]), {})
