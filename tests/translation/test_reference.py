"""Our translation against what the original translator wrote."""

import gzip
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import parasim
from parasim.graph.validate import validate

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")

with gzip.open(Path(__file__).parents[1] / "reference/translation.jsonl.gz") as lines:
    CASES = {case["name"]: case for case in map(json.loads, lines)}
HALF_A_NODE = "reduce-scatter torus-2d sle 2x2c2 groups"


def translated(case):
    graph = parasim.workloads.collective(
        case["collective"], case["groups"], case["bytes"], case["reduction_seconds"]
    )
    entry = case["config"]["collective"][case["collective"]]
    if entry["algorithm"].startswith("mesh"):
        entry = entry | {"as_published": True}
    return parasim.translate(graph, case["config"] | {"collective": {case["collective"]: entry}})


def sends_of(subroutine, depth, sends):
    """Collect [peer, bytes, depth] in post-order, and return the depth at the subroutine's end."""
    reached = {}
    for each in subroutine.post_order():
        level = max((reached[operand] for operand in each.operand_ids), default=depth)
        for inner in each.subroutines:
            level = sends_of(inner, level, sends)
        if each.opcode == "send-start":
            sends.append([each.groups[0][0], each.bytes_in, level])
        reached[each.id] = level + (each.opcode == "recv-done")
    return max(reached.values())


def delay_of(graph):
    return sum(each.seconds for each in graph.entry.walk() if each.opcode == "delay")


@pytest.mark.parametrize("name", [name for name in CASES if name != HALF_A_NODE])
def test_peers_order_bytes_depth_and_delay(name):
    graphs = translated(CASES[name])
    sent, received = Counter(), Counter()
    assert len(graphs) == CASES[name]["ranks"]
    for expected in CASES[name]["per_rank"]:
        rank, sends, tags = expected["rank"], [], Counter()
        graph = graphs[rank]
        validate(graph)
        sends_of(graph.entry, 0, sends)
        np.testing.assert_allclose(sends, expected["sends"], rtol=1e-9)
        assert delay_of(graph) == pytest.approx(expected["delay_seconds"], rel=1e-9)
        for each in graph.entry.walk_post_order():
            if each.opcode == "send-start":
                tags[each.groups] += 1
                assert each.tag == tags[each.groups]
                sent[rank, each.groups[0][0], each.tag, each.bytes_in] += 1
            elif each.opcode == "recv-done":
                received[each.groups[0][0], rank, each.tag, each.bytes_out] += 1
    assert sent == received


def test_half_a_node_moves_the_whole_volume_where_the_original_moved_half():
    case = CASES[HALF_A_NODE]
    graphs = translated(case)
    for original in case["per_rank"]:
        graph, sends = graphs[original["rank"]], []
        sends_of(graph.entry, 0, sends)
        assert sends == [[peer, 2 * size, depth] for peer, size, depth in original["sends"]]
        assert sum(size for _, size, _ in sends) == 3 / 4 * case["bytes"]
        assert delay_of(graph) == pytest.approx(3 / 4 * case["reduction_seconds"])
