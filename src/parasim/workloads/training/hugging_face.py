"""A Transformer from the `config.json` of a model on Hugging Face."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parasim import limits
from parasim.errors import InputError, located, unknown
from parasim.io.files import read_json
from parasim.io.units import whole_number
from parasim.options import number
from parasim.workloads.training.transformer import Latent, Transformer

_LONGEST_SEQUENCE = 8192  # a config states the longest context, which most of a model's training does not use
_DEEPSEEK = ("deepseek_v2", "deepseek_v3", "kimi_k2")
_TYPES = ("gpt2", "llama", "mistral", "mixtral", "phi3", "qwen2", "qwen3", "qwen3_moe", *_DEEPSEEK)
# Keys that change a model in a way that Transformer lacks, each with the value that does not.
_PLAIN = {
    "attention_bias": False,
    "mlp_bias": False,
    "use_sliding_window": False,
    "add_cross_attention": False,
    "mlp_only_layers": [],
    "decoder_sparse_step": 1,
    "moe_layer_freq": 1,
}


def read_config(path: Path) -> Transformer:
    config = read_json(path)
    with located(path):
        if not isinstance(config, Mapping) or "model_type" not in config:
            raise InputError("it has no model_type, so it is not a model's config.json")
        if config["model_type"] not in _TYPES:
            raise unknown("model_type", config["model_type"], _TYPES)
        for key, plain in _PLAIN.items():
            if config.get(key) not in (None, plain):
                raise InputError(f"{key} is {config[key]!r:.60}, and ParaSim models only {plain!r}")
        tied = config.get("tie_word_embeddings")
        if not isinstance(tied, bool | None):
            raise InputError(f"tie_word_embeddings must be true or false, not {tied!r:.60}")
        name = path.absolute().parent.name if path.name == "config.json" else path.stem
        sizes = _like_gpt2(config) if config["model_type"] == "gpt2" else _like_llama(config)
        limits.check_limit("layers", sizes["layers"], limits.MAX_LAYERS)
        return Transformer(name, vocabulary=_size(config, "vocab_size"), tied=tied, causal=True, **sizes)


def _size(config: Mapping[str, Any], key: str, default: int | None = None) -> int:
    if config.get(key) is None:
        if default is None:
            raise InputError(f"a model of type {config['model_type']} needs {key}")
        return default
    size = whole_number(key, number(config[key]), least=0 if default == 0 else 1)
    limits.check_limit(key, size, limits.MAX_MODEL_SIZE)
    return size


def _like_gpt2(config: Mapping[str, Any]) -> dict[str, Any]:
    keys = {"layers": "n_layer", "hidden": "n_embd", "heads": "n_head", "positions": "n_positions"}
    sizes = {name: _size(config, key) for name, key in keys.items()}
    return sizes | {"sequence": sizes["positions"], "feed_forward": _size(config, "n_inner", 0) or None}


def _like_llama(config: Mapping[str, Any]) -> dict[str, Any]:
    kind = config["model_type"]
    keys = {
        "layers": "num_hidden_layers",
        "hidden": "hidden_size",
        "heads": "num_attention_heads",
        "feed_forward": "intermediate_size",
    }
    sizes: dict[str, Any] = {
        "is_llama": True,
        "sequence": min(_size(config, "max_position_embeddings", _LONGEST_SEQUENCE), _LONGEST_SEQUENCE),
        "kv_heads": _size(config, "num_key_value_heads", 0) or None,
        "head_dim": _size(config, "head_dim", 0) or None,
        "has_qkv_bias": kind == "qwen2",
        "has_head_norms": kind.startswith("qwen3"),
    }
    if kind in ("mistral", "mixtral", "phi3"):
        sizes["window"] = _size(config, "sliding_window", 0) or None
    if kind in ("mixtral", "qwen3_moe", *_DEEPSEEK):
        counts = [key for key in ("n_routed_experts", "num_local_experts") if key in config]
        keys |= {"experts": [*counts, "num_experts"][0], "top_k": "num_experts_per_tok"}
        keys |= {} if kind == "mixtral" else {"expert_feed_forward": "moe_intermediate_size"}
    if kind in _DEEPSEEK:
        widths = (_size(config, key) for key in ("kv_lora_rank", "qk_rope_head_dim", "v_head_dim"))
        latent = Latent(_size(config, "q_lora_rank", 0), *widths)
        sizes |= {
            "latent": latent,
            "head_dim": _size(config, "qk_nope_head_dim") + latent.rotary,
            "shared_experts": _size(config, "n_shared_experts", 0),
            "dense_layers": _size(config, "first_k_dense_replace", 0),
        }
    return sizes | {name: _size(config, key) for name, key in keys.items()}
