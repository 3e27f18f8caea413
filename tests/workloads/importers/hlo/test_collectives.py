"""The sizes, groups and roots of collectives, in each form that XLA writes."""

import pytest

from parasim import InputError
from parasim.errors import ParaSimWarning
from parasim.workloads.importers.hlo.groups import parse_groups

pytestmark = pytest.mark.filterwarnings("error::parasim.errors.ParaSimWarning")

P, Q = "f32[1024]", "f32[50]"
ALL = "channel_id=1, replica_groups={{0,1,2,3}}, use_global_device_ids=true, to_apply=sum"
RING = "channel_id=1, source_target_pairs={{0,1},{1,2},{2,3},{3,0}}"


def transfers(graph):
    return [each for each in graph.entry.instructions if each.groups]


@pytest.mark.parametrize(
    ("start", "operand_bytes", "result_bytes", "size"),
    [
        (f"{P} all-reduce-start(p), {ALL}", 4096, 4096, 4096),
        (f"({P}, {P}) all-reduce-start(p), {ALL}", 4096, 4096, 4096),
        (f"(({P}), {P}) all-reduce-start(p), {ALL}", 4096, 4096, 4096),
        (f"(({P}), {P}, u32[]) all-reduce-start(p), {ALL}", 4096, 4096, 4096),
        (f"({Q}, {Q}) all-reduce-start(q, q), {ALL}", 400, 400, 400),
        (f"(({P}, {Q}), ({P}, {Q})) all-reduce-start(p, q), {ALL}", 4296, 4296, 4296),
        (f"(({P}, {Q}), (f32[4096], f32[200])) all-gather-start(p, q), {ALL}", 4296, 17184, 17184),
        (f"(({P}), f32[256]) reduce-scatter-start(p), {ALL}", 4096, 1024, 4096),
        (f"(({P}), {P}) collective-reduce-start(p), {ALL}", 4096, 4096, 4096),
        (f"(({P}), {P}) collective-broadcast-start(p), channel_id=1", 4096, 4096, 4096),
        (f"(({P}, {Q}), ({P}, {Q})) collective-permute-start(p, q), {RING}", 4296, 4296, 4296),
        (f"({P}, {P}, u32[], u32[]) collective-permute-start(p), {RING}", 4096, 4096, 4096),
        (f"({P}, {P}) collective-permute-start(p, p, i, i), {RING}, slice_sizes={{{{10}}}}", 8200, 4096, 40),
    ],
)
def test_sizes_of_starts(imported, start, operand_bytes, result_bytes, size):
    graph, details = imported(f"q = {Q} parameter(1)\ni = s32[] parameter(2)\ns = {start}")
    assert {max(each.bytes_in, each.bytes_out) for each in transfers(graph)} == {size}
    (found,) = details["collectives"]
    assert (found["operand_bytes"], found["result_bytes"]) == (operand_bytes, result_bytes)


def test_a_start_runs_once_an_update_has_brought_its_operands(imported):
    graph, _ = imported(
        f"s = ((), (), s32[]) all-to-all-start(), channel_id=1\nx = {P} abs(p)\n"
        f"u = (({P}), (), s32[]) all-to-all-update(s, x)\nd = {P} all-to-all-done(u)"
    )
    work, exchange = graph.entry.instructions
    assert (exchange.name, exchange.bytes_out, exchange.operand_ids) == ("s", 4096, (work.id,))


def test_a_collective_in_an_asynchronous_fusion_is_simulated(imported):
    fused = f"f {{\n q = {P} parameter(0)\n r = f32[256] reduce-scatter(q), {ALL}\n}}"
    graph, _ = imported(f"s = (({P}), f32[256]) fusion-start(p), calls=f\nd = f32[256] fusion-done(s)", fused)
    assert [(each.opcode, each.bytes_out) for each in transfers(graph)] == [("reduce-scatter", 4096)]


def test_collective_reduce_goes_to_the_first_member(imported):
    entry = f"r = {P} collective-reduce(p), replica_groups={{{{2,3}},{{1,0}}}}, to_apply=sum"
    (found,) = transfers(imported(entry, header="replica_count=4")[0])
    assert (found.opcode, found.bytes_out, found.groups) == ("reduce", 4096, ((2, 3), (1, 0)))


@pytest.mark.parametrize("opcode", ["collective-reduce", "collective-broadcast"])
def test_dynamic_roots_are_no_payload(imported, opcode):
    def found(roots):
        entry = f"q = {Q} parameter(1)\nroots = s32[2] {roots}\nr = ({P}, {Q}) {opcode}(p, q, roots), {ALL}"
        graph, _ = imported(f"{entry}, has_dynamic_root=true")
        return [(each.bytes_out, each.groups[0][0]) for each in transfers(graph)]

    assert found("constant({2, 1})") == [(4096, 2), (200, 1)]
    with pytest.warns(ParaSimWarning, match="roots.*r, which depends on the parameter roots"):
        assert found("parameter(2)") == [(4296, 0)]
    with pytest.raises(InputError, match="its root, 4, is no place"):
        found("constant({4, 1})")


@pytest.mark.parametrize(
    "op", [f"all-scan(p), {ALL}", "all-scan-start(p), replica_groups={}", f"swap(p), {RING}"]
)
def test_an_unknown_collective_is_never_computation(imported, op):
    with pytest.raises(
        InputError, match=r"line \d+: x has .* does not know the collective '(all-scan|swap)'"
    ):
        imported(f"x = {P} {op}", op_seconds={"x": 1})


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("maximal_mesh[device_id=5] {}", ((5,),)),
        ("mesh['a b'=2,'c:d'=2] {'a b'}", ((0, 2), (1, 3))),
        ("mesh['a'=2,'b'=2] {'1'}", ((0, 1), (2, 3))),
    ],
)
def test_rarer_forms_of_groups(text, groups):
    assert parse_groups(text) == groups


def test_shapes_that_follow_from_the_operands_may_be_left_out(imported):
    entry = f"t = tuple(p, p)\ng = get-tuple-element(t), index=1\nx = add(g, g)\nr = f32[256] reduce-scatter(x), {ALL}"
    assert transfers(imported(entry)[0])[0].bytes_out == 4096
    with pytest.raises(InputError, match="x needs its shape"):
        imported("x = convert(p)")
