"""Each algorithm's time on an idle single router with one port a rank, in cycles and flits."""

import pytest

import parasim

CYCLE_S, FLIT_BYTES = 1561e-12, 128
# F flits take A + F cycles: 3 in the interfaces, 74 in the router and F - 1 behind the first flit, and the next
# send waits for the following clock edge. Messages that share a port follow each other without a gap.
A = 3 + 74 - 1 + 1
S = 3072  # the vector
R = 1200  # the time to add two vectors
# With a second virtual channel, flits overtake each other and put the streams out of step.
IN_ORDER = {"/parasim/send_order": "program", "/network/protocol_classes/0/num_vcs": 1}

FORMS = [
    # One message at a time: the steps add up, and so do their reductions.
    ("unidir-ring", "all-reduce", 8, R, 14 * (A + S / 8) + 7 / 8 * R),
    ("unidir-ring", "all-gather", 6, 0, 5 * (A + S / 6)),
    ("dissemination", "all-reduce", 8, R, 3 * (A + S + R)),
    ("recursive-doubling", "all-reduce", 8, R, 3 * (A + S + R)),
    ("recursive-doubling", "all-gather", 8, 0, 3 * A + 7 / 8 * S),
    ("halving-doubling", "all-reduce", 8, R, 2 * (3 * A + 7 / 8 * S) + 7 / 8 * R),
    ("bruck", "all-reduce", 6, R, 2 * (3 * A + 5 / 6 * S) + 5 / 6 * R),
    ("bruck", "all-to-all", 8, 0, 3 * (A + S / 2)),
    ("pairwise", "all-to-all", 6, 0, 5 * (A + S / 6)),
    ("binomial-tree", "broadcast", 8, 0, 3 * (A + S)),
    ("binomial-tree", "scatter", 8, 0, 3 * A + 7 / 8 * S),
    ("binomial-tree", "gather", 8, 0, 3 * A + 7 / 8 * S),
    ("binomial-tree", "all-reduce", 8, R, 6 * (A + S) + 3 * R),
    ("scatter-allgather", "reduce", 8, R, 2 * (3 * A + 7 / 8 * S) + 7 / 8 * R),
    # Several messages a step pay the latency once. Only the last one's reduction is not hidden.
    ("direct", "all-reduce", 8, R, 2 * (A + 7 / 8 * S) + R / 8),
    ("direct", "all-to-all", 6, 0, A + 5 / 6 * S),
    ("direct", "broadcast", 4, 0, A + 3 * S),
    ("direct", "gather", 6, 0, A + 5 / 6 * S),
    ("recursive-doubling radix=4", "all-reduce", 16, 0, 2 * (A + 3 * S)),
    ("sra-knomial", "all-reduce", 16, R, 2 * (2 * A + 15 / 16 * S) + R / 4 + R / 16),
    ("sra-knomial radix=3", "all-reduce", 6, 0, 2 * (2 * A + 5 / 6 * S)),
    ("hierarchical ranks_per_node=4 across=unidir-ring", "all-reduce", 12, 0, 2 * (3 * A + 11 / 12 * S)),
    # At depth 1 each fragment pays all latencies. At depth 2 one's latency hides behind the other's bytes.
    ("sra-knomial min_fragments=4 depth=1", "all-reduce", 16, 0, 4 * 4 * A + 2 * 15 / 16 * S),
    ("sra-knomial order=parallel", "all-reduce", 16, 0, A + 2 * 15 / 16 * S),
    # Streams side by side keep the port busy, until they join at the end of a phase.
    ("bidir-ring", "all-reduce", 8, 0, 2 * (A + 7 / 8 * S)),
    ("ring-2d-grid dimension_widths=4x2", "all-reduce", 8, 0, 2 * (A + 7 / 8 * S)),
    ("torus-sle dimension_widths=4x4", "all-reduce", 16, 0, 2 * (A + 15 / 16 * S)),
    ("torus-nd dimension_widths=2x2x2", "all-gather", 8, 0, A + 7 / 8 * S),
    ("mesh-sle dimension_widths=2x2", "all-reduce", 4, 0, 2 * (A + 3 / 4 * S)),
    ("torus-scatter-allgather dimension_widths=4x4", "reduce", 16, 0, 2 * (A + 15 / 16 * S)),
    ("mesh-scatter-allgather dimension_widths=2x2", "reduce", 4, 0, 2 * (A + 3 / 4 * S)),
    # The middle of a line of three receives two blocks, and then sends two.
    ("mesh-1d", "all-gather", 3, 0, 2 * (A + 2 * S / 3)),
    # The first chunk passes every hop, and the others follow it.
    ("chain chunks=12", "broadcast", 6, 0, 5 * (A + S / 12) + 11 * S / 12),
    ("chain chunks=12", "reduce", 6, R, 5 * (A + (S + R) / 12) + 11 * S / 12),
    # Each of two ranks is the root of one half.
    ("double-binary-tree", "all-reduce", 2, R, 2 * (A + S / 2) + R / 2),
    # The root's second half shares a port with the first, which is being passed on. Then it is passed on itself.
    ("double-binary-tree", "broadcast", 3, 0, S / 2 + S + (A + S / 2)),
    # An empty message is one flit.
    ("centralized", "barrier", 8, 0, 2 * (A + 7)),
    ("dissemination", "barrier", 6, 0, 3 * (A + 1)),
]


@pytest.mark.parametrize(("label", "opcode", "n", "reduction", "cycles"), FORMS)
def test_the_time_is_the_closed_form(label, opcode, n, reduction, cycles):
    graph = parasim.workloads.collective(opcode, [range(n)], S * FLIT_BYTES, reduction * CYCLE_S)
    result = parasim.simulate(graph, f"singlerouter-{n}c{n}b1", label, overrides=IN_ORDER)
    assert result.finish_s.max() / CYCLE_S == pytest.approx(cycles, abs=8)
