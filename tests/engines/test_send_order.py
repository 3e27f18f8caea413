"""The order of simultaneous sends, against that in SuperSim's instruction logs."""

import os
from itertools import product

import numba
import numpy as np
import pandas as pd
import pytest

import parasim
from graphs import graph_of
from parasim.engines.jit.compiling import records
from parasim.engines.runtime.send_order import new_ties, reorder
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.system.supersim.settings import END_POINT

RANKS, SENDS = 6, 5
ONE_VC = {"/network/protocol_classes/0/num_vcs": 1}
# For each rank, its messages in the order of their arrival, by the system and the delays before the sends.
IN_SUPERSIM = {
    ("singlerouter-6", 0): "34210 14032 04321 32104 43210 43210",
    ("singlerouter-6", 1): "04321 32104 04321 34210 32104 34210",
    ("singlerouter-6b2", 1): "04321 32104 04321 34210 32104 34210",
    ("singlerouter-6b2", 3): "34210 04321 04321 32104 32104 34210",
}


BLANK = (0, None)


class PlainHeap:
    """The highest kind is on top. A hole sinks to the right on a tie."""

    def __init__(self, blanks):
        self.rows = [BLANK] * blanks

    def push(self, kind, item):
        self.rows.append(None)
        self.rise(len(self.rows) - 1, (kind, item))

    def pop(self):
        rows, last, hole = self.rows, self.rows.pop(), 0
        while children := range(2 * hole + 1, min(2 * hole + 3, len(rows))):
            child = max(reversed(children), key=lambda each: rows[each][0])
            rows[hole], hole = rows[child], child
        if rows:
            self.rise(hole, last)

    def rise(self, hole, entry):
        while hole and self.rows[parent := (hole - 1) // 2][0] < entry[0]:
            self.rows[hole], hole = self.rows[parent], parent
        self.rows[hole] = entry


@numba.njit
def reordered(ties, nodes, outbox, blanks, rounds):
    reorder(ties, nodes, outbox, blanks, rounds)


def arrivals(folder, system, delays, engine, **overrides):
    """Each rank sends long messages to the next, all at once. They arrive as they entered the interface."""
    build, instructions = Builder(), []
    for _ in range(delays):
        instructions.append(build.instruction("wait", "delay", instructions[-1:], seconds=1e-6))
    wait = instructions[-1:]
    for rank, index in product(range(RANKS), range(SENDS)):
        shared = {"groups": ((rank, (rank + 1) % RANKS),), "tag": index}
        instructions.append(build.instruction("send", "send", wait, bytes_in=25_000, **shared))
        instructions.append(build.instruction(f"message{index}", "recv", wait, bytes_out=25_000, **shared))
    ring = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
    graphs, log = parasim.translate(graph_of(build, instructions), ring), f"{folder}/%d.csv"
    if engine == "supersim":
        parasim.simulate(graphs, system, engine=engine, overrides={f"{END_POINT}/log_file": log})
    else:
        parasim.simulate(graphs, system, engine=engine, overrides=overrides, log=log)
    logs = (pd.read_csv(log % rank).query("opcode == 'recv-done'") for rank in range(RANKS))
    return " ".join("".join(rows.instruction_name.str.extract(r"message(\d)")[0]) for rows in logs)


@pytest.mark.parametrize("engine", ["flit", "flow", "supersim"])
@pytest.mark.parametrize(("system", "delays"), IN_SUPERSIM)
def test_on_an_idle_network_sends_go_in_supersims_order(tmp_path, system, delays, engine):
    if engine == "supersim" and not os.environ.get("PARASIM_SUPERSIM"):
        pytest.skip("PARASIM_SUPERSIM is not set")
    assert arrivals(tmp_path, system, delays, engine) == IN_SUPERSIM[system, delays]


@pytest.mark.parametrize(
    ("programs", "cycles"),  # a rank's sends and delays, and when in SuperSim each message arrives
    [
        (["ssdss", "d", "ss"], [2, 0, 3, 1, 1, 0]),
        (["ddss", "sssds", "ssdd"], [0, 1, 0, 1, 3, 2, 1, 0]),
        (["dsdss", "sssdd", "sd"], [0, 2, 1, 0, 1, 2, 0]),
        (["sssss", "d", "ddssd"], [2, 0, 4, 3, 1, 0, 1]),
    ],
)
def test_the_first_sends_go_in_supersims_order_among_delays(programs, cycles):
    build, senders, receivers = Builder(), [], []
    for rank, program in enumerate(programs):
        senders.append([])
        for letter in program:
            if letter == "d":
                senders[-1].append(build.instruction("wait", "delay", seconds=1e-6))
                continue
            peer = len(programs) + len(receivers)
            senders[-1].append(build.instruction("send", "send", groups=((peer,),), bytes_in=8))
            receivers.append([build.instruction("recv", "recv", groups=((rank,),), bytes_out=8)])
    graphs = [
        Graph("g", build.subroutine("main", each), rank) for rank, each in enumerate(senders + receivers)
    ]
    ranks = RankGraphs(range(len(graphs)), graphs.__getitem__)
    arrived = parasim.simulate(ranks, "singlerouter", overrides=ONE_VC | {"cores": 8}).finish_s[
        len(programs) :
    ]
    assert ((arrived - arrived.min()) / 1561e-12).round().tolist() == cycles


@pytest.mark.parametrize(
    ("blanks", "delays"), [(0, 0), (300, 0), (1000, 0), (5000, 0), (500, 40), (2**16, 9000)]
)
def test_the_order_is_that_of_a_plain_binary_heap(blanks, delays):
    """With `delays` before each send, they are the sends of time 0. Rows that were never used hold anything."""
    random, sends, queues = np.random.default_rng(blanks), 90 // (1 + 9 * bool(delays)), 2
    ties, nodes = new_ties(sends, 10**5, sends, queues, 1), records(sends, rank=np.int32, packets=np.int16)
    nodes.rank, nodes.packets = np.arange(sends), random.integers(1, 4, sends)
    ties.heap[:] = random.integers(2**40, size=len(ties.heap))
    wakes = np.split(np.arange(sends), np.sort(random.integers(sends, size=60)))
    ties.counts.wakes, ties.sends_until[1:62] = len(wakes), np.cumsum([len(each) for each in wakes])
    ties.delays_before[:sends] = delays
    heap = PlainHeap(max(blanks - sends * delays, 0))
    heap.push(3, None)
    if delays:
        for send in range(sends):
            heap.rows += [BLANK] * delays
            heap.push(1, send)
    else:
        for wake in wakes:
            heap.push(2, wake)
    heap.pop()
    expected = []
    while len(expected) < sends:
        kind, item = heap.rows[0]
        if kind == 2:
            for send in item:
                heap.push(1, send)
        else:
            expected.append(item)
            heap.rows += [BLANK] * min(nodes.packets[item], queues)
        heap.pop()

    outbox = np.arange(sends, dtype=np.int32)
    reordered(ties, nodes, outbox, blanks, int(not delays))
    assert outbox.tolist() == expected


def test_program_order_is_kept_on_request(tmp_path):
    assert arrivals(tmp_path, "singlerouter-6", 1, "flit", send_order="program").split() == ["01234"] * RANKS


def test_a_composite_sends_in_the_order_of_its_translation():
    """With one VC on one router, nothing else is left to chance."""
    graph = parasim.workloads.allreduce(6, 60_000)
    config = {"collective": {"all-reduce": {"algorithm": "bidir-ring"}}}
    settings = {"system": "singlerouter-6", "overrides": ONE_VC}
    direct = parasim.simulate(graph, translation=config, **settings)
    spelt_out = parasim.simulate(parasim.translate(graph, config), **settings)
    assert direct.finish_s == pytest.approx(spelt_out.finish_s, abs=1e-13)


def finish(opcode, algorithm, **overrides):
    graph = parasim.workloads.collective(opcode, [list(range(16))], 1e6)
    return parasim.simulate(graph, "singlerouter-16", algorithm, overrides=overrides).finish_s.max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("opcode", "algorithm"),
    [
        ("broadcast", "chain chunks=32"),
        ("broadcast", "binomial-tree"),
        ("reduce", "double-binary-tree chunks=16"),
    ],
)
def test_scrambling_that_slows_an_algorithm_comes_with_a_warning(opcode, algorithm):
    in_order = finish(opcode, algorithm, send_order="program")
    with pytest.warns(parasim.ParaSimWarning, match="out of order.*send_order=program"):
        assert finish(opcode, algorithm) > 1.2 * in_order


@pytest.mark.parametrize(("opcode", "algorithm"), [("all-to-all", "direct"), ("all-reduce", "bidir-ring")])
def test_sends_that_have_no_order_of_their_own_give_no_warning(recwarn, opcode, algorithm):
    finish(opcode, algorithm)
    assert not recwarn
