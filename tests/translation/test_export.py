"""What ParaGraph's own tools need of the graphs that we write."""

import pytest

import parasim
from graphs import graph_of
from parasim.graph.builder import Builder


def test_no_instant_null_releases_a_user_where_a_rank_skips_a_send():
    """ParaGraph's scheduler aborts on the null that the receiving rank would have in the send's place."""
    build = Builder()
    send = build.instruction("send", "send", bytes_in=8, groups=((0, 1),))
    work = build.instruction("work", "delay", [send], seconds=1.0)
    receive = build.instruction("recv", "recv", [work], bytes_out=8, groups=((0, 1),))
    graphs = parasim.translate(graph_of(build, [send, work, receive]), {})
    assert [each.opcode for each in graphs[1].entry.instructions] == ["delay", "delay", "recv"]
    assert parasim.simulate(graphs, "ring-2").finish_s.tolist() == [1.0, 1.0]


def test_halves_without_a_bond_are_refused_before_any_file_is_written():
    build = Builder()
    start = build.instruction("start", "send-start", bytes_in=8, groups=((0, 1),))
    done = build.instruction("done", "recv-done", [start], bytes_out=8, groups=((0, 1),))
    with pytest.raises(parasim.InputError, match=r"'start'.*bonded_instruction_id"):
        parasim.translate(graph_of(build, [start, done]), {})
