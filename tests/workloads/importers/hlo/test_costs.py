import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("error::parasim.errors.ParaSimWarning")


def flops(imported, operands, op):
    parameters = "".join(f"x{i} = {shape} parameter({i + 1})\n" for i, shape in enumerate(operands))
    return imported(f"{parameters}y = {op}")[1]["flops"]


@settings(max_examples=60)
@given(sizes=st.tuples(*(st.integers(1, most) for most in (9, 5, 12, 4, 4, 3))), pad=st.integers(-2, 5))
def test_convolutions_count_the_products_with_real_inputs(imported, sizes, pad):
    inputs, taps, outputs, stride, holes, spread = sizes
    real = {index * holes for index in range(inputs)}
    pairs = itertools.product(range(outputs), range(taps))
    products = sum(output * stride + tap * spread - pad in real for output, tap in pairs)
    window = f"size={taps} stride={stride} pad={pad}_0 lhs_dilate={holes} rhs_dilate={spread}"
    op = f"f32[2,{outputs},5] convolution(x0, x1), window={{{window}}}, dim_labels=b0f_0io->b0f"
    assert flops(imported, [f"f32[2,{inputs},3]", f"f32[{taps},3,5]"], op) == 2 * 2 * 3 * 5 * products


IMAGE, KERNEL, OUTPUT = "f16[2,3,10]", "f16[5,3,4]", "f16[2,5,7]"


@pytest.mark.parametrize(
    ("kind", "operands", "result"),
    [
        ("Forward", [IMAGE, KERNEL], OUTPUT),
        ("BackwardInput", [OUTPUT, KERNEL], IMAGE),
        ("BackwardFilter", [IMAGE, OUTPUT], KERNEL),
    ],
)
def test_cudnn_convolutions(imported, kind, operands, result):
    op = f"({result}, u8[99]) custom-call(x0, x1), window={{size=4}}, dim_labels=bf0_oi0->bf0"
    assert flops(imported, operands, f'{op}, custom_call_target="__cudnn$conv{kind}"') == 2 * (2 * 5 * 7) * (
        3 * 4
    )


SIZES = "attn_heads = 4 : i64, input_batch = 2 : i64, q_max_seqlen = 64 : i64, kv_max_seqlen = 64 : i64"
HEADS = "qk_head_dim = 8 : i64, v_head_dim = 8 : i64"
SCORES = '"intermediate_tensor_shape":{"element_type":"F16","dimensions":["2","4","64","64"]}'
PRODUCT = 2 * (2 * 4 * 64 * 64) * 8


@pytest.mark.parametrize(
    ("target", "config", "expected"),
    [
        ("__cublas$lt$matmul", '{"lhs_contracting_dimensions":["3"]}', 2 * 4096 * 8),
        ("__cublas$gemm", r'"{\"lhs_contracting_dimensions\":[\"1\"]}"', 2 * 4096 * 64),
        ("te_fused_attn_forward_ffi", f"{{{SIZES}, {HEADS}, mask_type = 0 : i64}}", 2 * PRODUCT),
        ("te_fused_attn_backward_ffi", f"{{{SIZES}, {HEADS}, mask_type = 2 : i64}}", 5 * PRODUCT / 2),
        ("__cudnn$fmhaSoftmax", f'{{{SCORES},"mask_type":"CAUSAL"}}', PRODUCT),
        ("tpu_custom_call", '{"cost_estimate":{"flops":"77","bytes_accessed":"5"}}', 77),
    ],
)
def test_library_calls(imported, target, config, expected):
    op = f'f16[2,64,4,8] custom-call(x0, x1, x2), custom_call_target="{target}", backend_config={config}'
    assert flops(imported, ["f16[2,64,4,8]"] * 3, op) == expected


# The figures are those of XLA's cost analysis in jaxlib 0.10.2.
@pytest.mark.parametrize(
    ("window", "expected"), [("size=1x95 pad=0_0x47_47", 79), ("size=1x3 pad=0_0x1_1", 3072)]
)
def test_a_window_over_a_whole_axis_is_reduced_once(imported, window, expected):
    op = f"f32[32,48] reduce-window(x0, x1), window={{{window}}}, to_apply=sum"
    assert flops(imported, ["f32[32,48]", "f32[]"], op) == expected
