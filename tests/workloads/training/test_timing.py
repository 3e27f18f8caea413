import numpy as np
import pandas as pd
import pytest

import parasim
from parasim.graph.summary import summarise
from parasim.workloads import train
from parasim.workloads.processors import PROCESSORS
from parasim.workloads.training.generations import GENERATIONS, StepFit
from parasim.workloads.training.generator import Training, graph_of
from parasim.workloads.training.layers import Attention, Product
from parasim.workloads.training.step import Step
from parasim.workloads.training.timing import Kernels


def share_of_peak(processor="H100", **options):
    graph = train("llama3-8b", 1, processor, layers=4, vocabulary=1000, microbatches=50, **options)
    return graph.facts.flops / summarise(graph)["compute_s"] / 989e12


def test_kernels_are_near_the_measured_ones(test_data):
    for gpu, table in pd.read_csv(test_data / "measured/kernels.csv").groupby("gpu"):
        processor, errors = PROCESSORS[gpu], []
        alone = GENERATIONS[processor.kernels_like]._replace(
            steps=StepFit(sustained=1, sustained_fp8=1, gap_s=0)
        )
        for row in table.itertuples():
            kernels = Kernels(processor, 2, row.precision == "fp8", 1, alone)
            if row.kernel == "gemm":
                product = Product(row.m, row.k, row.n)
                seconds = kernels.cast_s(product, row.k) + kernels.product_s(product)
            else:
                seconds = kernels.attention_s(
                    Attention(row.batch * row.heads * row.seq_len, row.seq_len), row.flops
                )
            errors.append(abs(seconds * 1e6 / row.time_us - 1))
        assert np.median(errors) < 0.075 and max(errors) < 0.45, gpu


def test_the_share_of_the_peak_follows_from_the_shapes():
    assert 2 * share_of_peak(sequence=64) < share_of_peak() < 0.7
    assert share_of_peak(fused_attention=False) < 0.7 * share_of_peak()
    assert 1.15 < share_of_peak(precision="fp8") / share_of_peak() < 1.6


def test_kernels_without_products_take_the_time_of_their_traffic():
    tokens, hidden, inner, words = 512, 256, 640, 1000
    sizes = {"layers": 1, "hidden": hidden, "heads": 4, "feed_forward": inner, "vocabulary": words}
    training = Training(model="transformer", ranks=1, processor="H100", gated=True, sequence=tokens, **sizes)

    def compute_s(memory_share, batch):
        generation = GENERATIONS["H100"]._replace(steps=StepFit(memory_share=memory_share))
        options = training.model_copy(update={"batch": batch})
        step = Step(training.sized_model(), 1, training.processor, options, generation)
        return summarise(graph_of(step))["compute_s"]

    # For a token, forward and backward: the lookup, three norms, two additions, SwiGLU and the loss.
    elements = (2 + 4) * hidden + 3 * (2 + 3) * hidden + 2 * (3 + 3) * hidden + (3 + 5) * inner + 14 * words
    one_sample, two_samples = (compute_s(0.5, batch) - compute_s(1, batch) for batch in (1, 2))
    assert two_samples - one_sample == pytest.approx(2 * tokens * elements / 3350e9)


def test_a_small_product_loses_no_more_to_idle_tiles_than_it_needs():
    generation = GENERATIONS["A100"]
    kernels = Kernels(PROCESSORS["A100-80GB"], 2, False, 1, generation)
    needed_s = (
        2 * 512 * 512 * 10**6 / (312e12 * generation.kernels.product_share * generation.steps.sustained)
    )
    assert 1.5 < kernels.product_s(Product(512, 10**6, 512)) / needed_s < 2


def test_efficiency_replaces_the_kernels():
    plain = {"name": "own", "tflops": 989, "memory_gib_per_s": "3350 GB/s"}
    assert share_of_peak(efficiency=0.5) == pytest.approx(share_of_peak(plain, causal=True) / 2)
    assert share_of_peak() == pytest.approx(share_of_peak(plain | {"kernels_like": "h100"}))


@pytest.mark.parametrize(
    ("processor", "options", "cause"),
    [("MI300X", {}, "no kernels of MI300X"), ("A100-80GB", {"precision": "fp8"}, "has no FP8")],
)
def test_what_the_processor_lacks_is_warned_of(processor, options, cause):
    with pytest.warns(parasim.ParaSimWarning, match=cause):
        train("gpt2", 1, processor, **options)


def test_a_graph_for_another_processor_is_warned_of():
    with pytest.warns(parasim.ParaSimWarning, match="timed for A100, but the cluster has H100"):
        parasim.simulate(train("gpt2", 2, layers=1), "dgx-h100", engine="flow")


@pytest.mark.parametrize(
    ("options", "transfers"),
    [({"zero": 0}, 2), ({"zero": 1}, 2), ({"zero": 3}, 3 * 2), ({"zero": 3, "overlap": False}, 0)],
)
def test_traffic_in_the_background_slows_the_computation(options, transfers):
    """All of it but that of the first layer of a pass, which has nothing to run beside."""
    sizes = {"layers": 40, "hidden": 256, "heads": 4, "sequence": 64, "vocabulary": 8}
    training = Training(model="transformer", ranks=4, processor="H100", microbatches=2, **sizes, **options)
    model, compute_s = training.sized_model(), []
    for contention in (0, 5):
        generation = GENERATIONS["H100"]._replace(steps=StepFit(contention=contention))
        graph = graph_of(Step(model, 4, training.processor, training, generation))
        compute_s.append(parasim.simulate(graph, "singlerouter", engine="flow").compute_s[0])
    sent = transfers * 2 * model.parameters * 3 / 4
    assert compute_s[1] - compute_s[0] == pytest.approx(5 * sent / 3350e9, rel=0.02)


@pytest.mark.parametrize(("zero", "sums"), [(0, 1), (1, 1), (2, 5), (3, 5)])
def test_gradients_are_cleared_and_scaled_whenever_they_are_summed(zero, sums):
    def compute_s(processor, gradient_bytes):
        graph = train(
            "gpt2", 4, processor, microbatches=5, zero=zero, gradient_bytes=gradient_bytes, overlap=False
        )
        return summarise(graph)["compute_s"]

    traffic = sums * 3 * (4 - 2) * parasim.workloads.model("gpt2").parameters
    rate = 3350e9 * GENERATIONS["H100"].steps.memory_share
    assert compute_s("H100", 4) - compute_s("H100", 2) == pytest.approx(traffic / rate)
    assert compute_s("A100", 4) == compute_s("A100", 2)
