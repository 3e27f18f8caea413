"""Traces that Chakra's and ASTRA-sim's own tools wrote."""

import pytest

import parasim
from parasim.graph.summary import summarise
from parasim.workloads import collective

MIB = 2**20


@pytest.fixture
def samples(test_data):
    return test_data / "samples/chakra"


def simulate(graph):
    return parasim.simulate(graph, "singlerouter", engine="flow")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("opcode", "size"),
    [("all-reduce", MIB), ("all-gather", 4 * MIB), ("reduce-scatter", MIB), ("all-to-all", MIB)],
)
def test_single_collectives(samples, opcode, size):
    name = opcode.replace("-", "_")
    traced = simulate(parasim.load(samples / f"{name}_4/{name}.%d.et"))
    generated = simulate(collective(opcode, [range(4)], size))
    assert list(traced.bytes_sent) == [size * 3 / 4 * (2 if opcode == "all-reduce" else 1)] * 4
    assert traced.finish_s == pytest.approx(generated.finish_s)


@pytest.mark.filterwarnings("error")
def test_a_ring_of_sends_and_receives(samples):
    result = simulate(parasim.load(samples / "ring_sendrecv_8/custom_allreduce.%d.et"))
    assert list(result.bytes_sent) == [14 * MIB / 8] * 8
    assert result.compute_s == pytest.approx([7 * 7e-6] * 8)
    assert result.finish_s == pytest.approx([7 * 7e-6 + 14 * MIB / 8 / 82e9] * 8, rel=0.03)


def test_one_rank_of_a_pytorch_job(samples):
    path = samples / "pytorch_rank0/chakra.0.et.gz"
    with pytest.warns(parasim.ParaSimWarning) as caught:
        alone, copied = parasim.load(path), parasim.load(path, ranks=8)
    said = " ".join(str(each.message) for each in caught)
    assert all(
        words in said for words in ("not in the file", "form a cycle", "of the host", "trace of one rank")
    )
    opcodes = summarise(alone)["opcodes"]
    assert (opcodes["all-reduce"], opcodes["broadcast"], copied.cores) == (5, 2, 3)
    result = simulate(copied)
    gradients, broadcast = 4 * 25_557_032, 212_480 + 424  # it trains ResNet-50
    assert result.bytes_sent.sum() == pytest.approx(14 * gradients + 7 * broadcast, rel=1e-3)
    device_s, host_s = 0.292828, 0.052252  # the sums of their nodes' durations
    assert device_s < result.finish_s.max() < device_s + host_s
