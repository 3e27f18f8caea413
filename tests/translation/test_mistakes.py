"""Input that is valid, but would give a number that its author did not mean."""

import pytest

import parasim
from graphs import graph_of
from parasim.graph.builder import Builder

PAIR = ((0, 1),)
RING = {"collective": {"all-reduce": {"algorithm": "bidir-ring"}}}


@pytest.mark.parametrize(
    ("instructions", "complaint"),
    [
        ({"all-reduce": {"bytes_out": 1e6}}, "no communication group"),
        ({"all-reduce": {"bytes_in": 1e6, "groups": PAIR}}, "its size is bytes_out"),
        ({"send": {"bytes_out": 1e6, "groups": PAIR}, "recv": {"groups": PAIR}}, "its size is bytes_in"),
    ],
)
def test_communication_that_moves_nothing_by_mistake_warns(instructions, complaint):
    build = Builder()
    graph = graph_of(
        build, [build.instruction("it", opcode, **fields) for opcode, fields in instructions.items()]
    )
    with pytest.warns(parasim.ParaSimWarning, match=f"'it'.*{complaint}"):
        assert not parasim.simulate(graph, "ring-2").bytes_sent.any()


def test_an_algorithm_for_a_translated_graph_warns():
    translated = parasim.translate(parasim.workloads.allreduce(4, 1e3), RING)
    with pytest.warns(parasim.ParaSimWarning, match="unidir-ring has no effect.*already translated"):
        parasim.simulate(translated, "ring-4", "unidir-ring")


def test_the_text_no_does_not_switch_overlap_on():
    def graph(overlap):
        return parasim.workloads.allreduce(4, 1e3, delay_s=1e-6, overlap=overlap)

    assert graph("no") == graph(False) != graph(True)
    with pytest.raises(parasim.InputError, match="overlap"):
        graph("perhaps")
