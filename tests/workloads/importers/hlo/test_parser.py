from pathlib import Path

import pytest

from parasim import InputError
from parasim.errors import ParaSimWarning
from parasim.workloads.importers.hlo.parser import parse_module
from parasim.workloads.importers.hlo.shapes import parse_shape
from parasim.workloads.loading import load

SAMPLES = Path(__file__).parent / "xla"
EXAMPLE = Path(__file__).parents[4] / "graphs" / "sharded_mlp.hlo"


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ("(bf16[3,5]{1,0:T(8,128)(2,1)S(1)}, (), (token[], pred[]{:T(256)}))", 31),
        ("s4[10]{0}", 10),
        ("s4[11]{0:E(4)}", 6),
        ("f8e4m3fn[<=16,2]", 32),
        ("c128[2]", 32),
    ],
)
def test_sizes(shape, size):
    assert parse_shape(shape).size_bytes == size


def test_instructions_may_span_lines_and_hold_anything_in_strings():
    module = parse_module(
        'e { // }\n a = f32[2] constant({...}), /* ( */\n meta={op_name="}// \\" /*"},\n x={y = 1 : i64}\n'
        " b = f32[2] add(f32[2]{0} %a,\n /*index=1*/a) }"
    )
    first, second = module.entry.ops
    assert (first.attributes["x"], second.operands, second.line) == ("{y = 1 : i64}", (first, first), 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the text ends"),
        ("module @jit_f attributes {}", "StableHLO"),
        ("e {\n a = f32[] parameter(0)\n", "line 2: expected an instruction.*the text ends"),
        ("e {\n a = f32[] negate(b)\n}", "line 2: the operand b is not defined"),
        ("e {\n a = f32[?] parameter(0)\n}", "known dimensions"),
        ("e {\n a = f32[] call(), to_apply=e\n}", "calls 'e', which is not defined"),
        ("e {\n a = f32[] dot(), lhs_contracting_dims={0}\n}", "line 2, a: .* fit no dot"),
        ("e {\n a = f32[] all-reduce(), replica_groups=[3,3]<=[8]\n}", "not groups of devices"),
        ("e {\n a = f32[] all-reduce(), replica_groups=[1,9999999999]<=[9999999999]\n}", "limit"),
        ("HloModule a\ne {\n a = f32[] parameter(0)\n}\nHloModule b", "line 5: a second module"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "bad.hlo").write_text(text)
    with pytest.raises(InputError, match=f"bad.hlo.*{message}"):
        load(tmp_path / "bad.hlo")


def test_calls_that_multiply_are_refused_at_once():
    calls = "a = f32[] call(), to_apply=c{0}\nb = f32[] call(), to_apply=c{0}"
    text = "c0 { a = f32[] parameter(0) }" + "".join(f"c{n + 1} {{ {calls.format(n)} }}" for n in range(35))
    with pytest.raises(InputError, match="limit"):
        parse_module(text)


def test_dumps_that_would_mislead_are_warned_of(tmp_path):
    with pytest.warns(ParaSimWarning, match="before partitioning"):
        load(SAMPLES / "dp_mlp_unpartitioned.hlo")
    (tmp_path / "cut.hlo").write_text(EXAMPLE.read_text().partition("ENTRY")[0])
    with pytest.warns(ParaSimWarning, match="cut short"):
        load(tmp_path / "cut.hlo")
