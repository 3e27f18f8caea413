import pytest

import parasim
from parasim.graph.summary import summarise
from parasim.workloads import model, train


@pytest.mark.parametrize(
    ("name", "parameters"),
    [  # the sizes of the published checkpoints
        ("ResNet-50", 25_557_032),
        ("GPT-2 small", 124_439_808),
        ("gpt2-medium", 354_823_168),
        ("gpt2-large", 774_030_080),
        ("gpt2-xl", 1_557_611_200),
        ("llama2-7b", 6_738_415_616),
        ("llama2-70b", 68_976_648_192),
        ("llama3-8b", 8_030_261_248),
        ("llama3-70b", 70_553_706_496),
        ("llama3-405b", 405_853_388_800),
        ("Mixtral 8x7B", 46_702_792_704),
        ("mixtral-8x22b", 140_620_634_112),
        ("Qwen3-235B-A22B", 235_093_634_560),
        ("DeepSeek-V3", 671_026_404_352),  # without multi-token prediction and the router's untrained biases
    ],
)
def test_parameter_counts(name, parameters):
    assert model(name).parameters == parameters


def test_published_round_figures():
    assert model("resnet50").forward_flops / 2 == pytest.approx(
        4.089e9, rel=1e-4
    )  # torchvision's multiply-adds
    assert model("megatron-8.3b").parameters == pytest.approx(8.3e9, rel=0.005)
    gpt3 = model("gpt3-175b")
    assert gpt3.parameters == pytest.approx(174.6e9, rel=1e-4)
    # Brown et al. count 3.14e23 for 300 billion tokens, without the attention's own products.
    assert 3 * (gpt3.forward_flops / 2048 - 96 * 4 * 2048 * 12288) * 300e9 == pytest.approx(
        3.14e23, rel=0.002
    )


@pytest.mark.parametrize(("recompute", "passes"), [(False, 3), (True, 4)])
@pytest.mark.parametrize("ways", [1, 4])
def test_a_step_has_the_flops_of_megatrons_formula(recompute, passes, ways):
    batch, sequence, layers, hidden, words = 6, 1024, 12, 768, 51200
    graph = train(
        "gpt2-small", 8, vocabulary=words, batch=2, microbatches=3, recompute=recompute, tensor_parallel=ways
    )
    blocks = 24 * passes * batch * sequence * layers * hidden**2 * (1 + sequence / (6 * hidden))
    assert ways * summarise(graph)["flops"] == pytest.approx(blocks + 6 * batch * sequence * hidden * words)


@pytest.mark.parametrize(
    ("name", "processor", "is_causal"),
    [("llama3-8b", "A100", False), ("llama3-8b", "H100", True), ("llama3-70b", "A100", True)],
)
def test_attention_is_causal_but_for_the_first_models_on_the_first_processors(name, processor, is_causal):
    flops = {
        causal: train(name, 1, processor, layers=1, causal=causal).facts.flops
        for causal in (None, False, True)
    }
    assert flops[None] == flops[is_causal]
    assert flops[False] - flops[True] == 3 * 2 * 8192**2 * model(name).hidden


@pytest.mark.parametrize(
    ("name", "ranks", "options", "cause"),
    [
        ("resnet5", 1, {}, "Did you mean 'resnet50'"),
        ("transformer", 1, {"layers": 2}, "needs hidden, heads"),
        ("resnet50", 1, {"hidden": 2}, "size of resnet50"),
        ("resnet50", 2, {"tensor_parallel": 2}, "splits a Transformer"),
        ("gpt2", 1, {"hidden": 100}, "must divide hidden"),
        ("gpt2", 8, {"tensor_parallel": 8}, "divide the 12 heads"),
        ("gpt2", 6, {"tensor_parallel": 4}, "does not divide the 6 ranks"),
        ("gpt2", 13, {"pipeline_parallel": 13}, "more than the 12 blocks"),
        ("gpt2", 6, {"shards": 4}, "divide the 6 replicas"),
        ("gpt2", 2, {"shards": True}, "shards: it must be a whole number"),
        ("gpt2", 2, {"bacth": 2}, "Did you mean 'batch'"),
        ("gpt2", 2, {"efficiency": 50}, "1 at most"),
        ("gpt2", 2, {"sharding": "contiguous"}, "also needs samples, file_count"),
        ("gpt2", 2, {"pipeline_parallel": 2, "microbatches": 10**9}, "limit"),
        ("gpt2", 4, {"samples": 3, "file_count": 1, "file_size": 1, "read_rate": 1}, "takes 4 samples"),
    ],
)
def test_bad_input(name, ranks, options, cause):
    with pytest.raises(parasim.InputError, match=cause):
        train(name, ranks, **options)
