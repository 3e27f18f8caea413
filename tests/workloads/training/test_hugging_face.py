import json
from dataclasses import replace

import pytest

import parasim
from parasim.workloads import model, train


def config(kind, layers, hidden, heads, kv_heads, width, words, **more):
    keys = (
        "num_hidden_layers hidden_size num_attention_heads num_key_value_heads intermediate_size vocab_size"
    )
    sizes = dict(zip(keys.split(), (layers, hidden, heads, kv_heads, width, words), strict=True))
    return {"model_type": kind, **sizes, **more}


def saved(folder, content):
    (folder / "config.json").write_text(json.dumps(content))
    return folder / "config.json"


LLAMA = config("llama", 80, 8192, 64, 8, 28672, 128256, max_position_embeddings=131072)
CONFIGS = {
    "llama3-70b": LLAMA,
    "gpt2-small": {"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_positions": 1024,
                   "n_inner": None, "vocab_size": 50257},
    "mixtral-8x22b": config("mixtral", 56, 6144, 48, 8, 16384, 32000, num_local_experts=8, num_experts_per_tok=2),
    "qwen3-235b": config("qwen3_moe", 94, 4096, 64, 4, 12288, 151936, head_dim=128, num_experts=128,
                         num_experts_per_tok=8, moe_intermediate_size=1536, mlp_only_layers=[]),
    "deepseek-v3": config("deepseek_v3", 61, 7168, 128, 128, 18432, 129280, n_routed_experts=256, n_shared_experts=1,
                          num_experts_per_tok=8, moe_intermediate_size=2048, first_k_dense_replace=3, q_lora_rank=1536,
                          kv_lora_rank=512, qk_nope_head_dim=128, qk_rope_head_dim=64, v_head_dim=128),
}  # fmt: skip


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_gives_the_layers_of_its_preset(name, tmp_path):
    read, preset = model(saved(tmp_path, CONFIGS[name]), sequence=512), model(name, sequence=512, causal=True)
    assert (read.parameters, read.forward_flops) == (preset.parameters, preset.forward_flops)


@pytest.mark.parametrize(
    ("content", "parameters"),
    [  # SmolLM2-135M, Phi-3-mini and Qwen2.5-7B
        (config("llama", 30, 576, 9, 3, 1536, 49152, tie_word_embeddings=True), 134_515_008),
        (config("phi3", 32, 3072, 32, 32, 8192, 32064, sliding_window=2047), 3_821_079_552),
        (config("qwen2", 28, 3584, 28, 4, 18944, 152064, use_sliding_window=False), 7_615_616_512),
    ],
)
def test_published_parameter_counts(content, parameters, tmp_path):
    assert model(saved(tmp_path, content)).parameters == parameters


def test_a_window_bounds_the_pairs_of_tokens(tmp_path):
    narrow = model(saved(tmp_path, config("mistral", 1, 64, 4, 4, 64, 8, sliding_window=2048)))
    assert (
        replace(narrow, window=None).forward_flops - narrow.forward_flops == 4 * 64 * (8192 - 2048) ** 2 / 2
    )


def test_train_takes_the_path(tmp_path):
    path = saved(tmp_path, LLAMA)
    assert train(path, 2, "H200", layers=1).entry == train("llama3-70b", 2, "H200", layers=1).entry
    assert model(path.parent) == model(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "no model_type"),
        (LLAMA | {"model_type": "t5"}, "unknown model_type"),
        (LLAMA | {"model_type": "mixtral"}, "needs num_"),
        (LLAMA | {"hidden_size": -1}, "hidden_size must be"),
        (LLAMA | {"mlp_bias": True}, "mlp_bias is True"),
    ],
)
def test_a_bad_config(content, cause, tmp_path):
    with pytest.raises(parasim.InputError, match=f"config.json: .*{cause}"):
        model(saved(tmp_path, content))
