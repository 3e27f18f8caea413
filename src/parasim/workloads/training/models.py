"""The models that have a name or a config, and the sizes that can be changed."""

import os
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.options import Flag, Options, whole
from parasim.workloads.processors import plain_name
from parasim.workloads.training.hugging_face import read_config
from parasim.workloads.training.layers import Model
from parasim.workloads.training.resnet import ResNet50
from parasim.workloads.training.transformer import Latent, Transformer

ANY_TRANSFORMER = "transformer"

_gpt2 = partial(Transformer, positions=1024)
_llama2 = partial(Transformer, sequence=4096, vocabulary=32000, is_llama=True)
_llama3 = partial(Transformer, sequence=8192, vocabulary=128256, kv_heads=8, is_llama=True)
_mixtral = partial(_llama2, kv_heads=8, experts=8, top_k=2, causal=True)
_qwen3 = partial(
    _llama2,
    vocabulary=151936,
    kv_heads=4,
    head_dim=128,
    has_head_norms=True,
    experts=128,
    top_k=8,
    causal=True,
)
_deepseek = partial(
    _llama2,
    vocabulary=129280,
    head_dim=192,
    latent=Latent(queries=1536, keys=512, rotary=64, value_dim=128),
    experts=256,
    top_k=8,
    shared_experts=1,
    dense_layers=3,
    causal=True,
)
PRESETS: dict[str, ResNet50 | Transformer] = {
    preset.name: preset
    for preset in (
        _gpt2("gpt2-small", layers=12, hidden=768, heads=12),
        _gpt2("gpt2-medium", layers=24, hidden=1024, heads=16),
        _gpt2("gpt2-large", layers=36, hidden=1280, heads=20),
        _gpt2("gpt2-xl", layers=48, hidden=1600, heads=25),
        _gpt2("megatron-8.3b", layers=72, hidden=3072, heads=32, vocabulary=51200),
        Transformer("gpt3-175b", layers=96, hidden=12288, heads=96, sequence=2048, positions=2048),
        _llama2("llama2-7b", layers=32, hidden=4096, heads=32, feed_forward=11008),
        _llama2("llama2-70b", layers=80, hidden=8192, heads=64, feed_forward=28672, kv_heads=8),
        _llama3("llama3-8b", layers=32, hidden=4096, heads=32, feed_forward=14336),
        _llama3("llama3-70b", layers=80, hidden=8192, heads=64, feed_forward=28672, causal=True),
        _llama3("llama3-405b", layers=126, hidden=16384, heads=128, feed_forward=53248, causal=True),
        _mixtral("mixtral-8x7b", layers=32, hidden=4096, heads=32, feed_forward=14336),
        _mixtral("mixtral-8x22b", layers=56, hidden=6144, heads=48, feed_forward=16384),
        _qwen3("qwen3-235b", layers=94, hidden=4096, heads=64, feed_forward=12288, expert_feed_forward=1536),
        _deepseek(
            "deepseek-v3", layers=61, hidden=7168, heads=128, feed_forward=18432, expert_feed_forward=2048
        ),
    )
} | {"resnet50": ResNet50()}


_Size = Annotated[int, whole(most=limits.MAX_MODEL_SIZE), Flag("N")]
_SizeOrZero = Annotated[int, whole(least=0, most=limits.MAX_MODEL_SIZE), Flag("N")]


class ModelSizes(Options):
    """Those that are not given stay the preset's."""

    layers: Annotated[int, whole(most=limits.MAX_LAYERS), Flag("N")] | None = None
    """A Transformer's blocks."""
    hidden: _Size | None = None
    """The width of its hidden state."""
    heads: _Size | None = None
    """Its attention heads."""
    kv_heads: _Size | None = None
    """Its heads for keys and values, if fewer."""
    feed_forward: _Size | None = None
    """The width of its feed-forward network."""
    sequence: _Size | None = None
    """Its tokens in a sample."""
    vocabulary: _Size | None = None
    """The size of its vocabulary."""
    head_dim: _Size | None = None
    """The width of an attention head, if not hidden / heads."""
    gated: bool | None = None
    """Its feed-forward networks have a gate. A gated transformer of your own is like Llama."""
    tied: bool | None = None
    """Its head has the embedding's weights."""
    causal: bool | None = None
    """A token attends only to those before it."""
    fused_attention: bool | None = None
    """Attention is one kernel that keeps its scores out of memory. Default: true."""
    experts: _Size | None = None
    """The experts of a block."""
    top_k: _Size | None = None
    """Those that a token goes to."""
    expert_feed_forward: _Size | None = None
    """The width of an expert, if not feed_forward."""
    shared_experts: _SizeOrZero | None = None
    """Further experts that every token goes to."""
    dense_layers: _SizeOrZero | None = None
    """The first blocks, which have no experts."""
    image: _Size | None = None
    """The side of ResNet's images, in pixels."""
    classes: _Size | None = None
    """ResNet's classes."""

    def sizes(self) -> dict[str, Any]:
        return self.model_dump(include=set(ModelSizes.model_fields), exclude_none=True)


def model(name: str | os.PathLike[str], **sizes: Any) -> Model:
    """Give a model, for `train` and `parasim.plan`.

    - `name`: a preset such as "resnet50" or "llama3-70b", the path of a Hugging Face `config.json`, or "transformer"
      for a new one.
    - `sizes`: those of `train`, which replace the model's own. A new one needs `layers`, `hidden` and `heads`.

    The model has `parameters`, and `forward_flops` for one sample.
    """
    name, given = model_name(name), ModelSizes(**sizes).sizes()
    allowed = [
        each.name for each in fields(PRESETS.get(name, Transformer)) if each.name in ModelSizes.model_fields
    ]
    if others := [key for key in given if key not in allowed]:
        raise unknown(f"size of {name}:", others[0], allowed)
    if name in PRESETS:
        return replace(PRESETS[name], **given)
    if is_config(name):
        return replace(read_config(Path(name)), **given)
    if missing := [key for key in ("layers", "hidden", "heads") if key not in given]:
        raise InputError(f"a {ANY_TRANSFORMER} of your own needs {', '.join(missing)}")
    return Transformer(name, is_llama=given.get("gated", False), **given)


def is_config(name: object) -> bool:
    return isinstance(name, str) and name.lower().endswith(".json")


def model_name(text: object) -> str:
    """Letter case and punctuation do not count, so that `ResNet-50` and `GPT-2 small` will do."""
    path = os.fspath(text) if isinstance(text, os.PathLike) else text
    if is_config(path):
        return str(path)
    names = [*PRESETS, ANY_TRANSFORMER]
    by_letters = {plain_name(name): name for name in names} | {
        "gpt2": "gpt2-small",
        "qwen3235ba22b": "qwen3-235b",
    }
    if known := by_letters.get(plain_name(str(text))):
        return known
    if isinstance(path, str) and os.path.isfile(config := Path(path, "config.json")):  # noqa: PTH113 (never raises)
        return str(config)
    raise InputError(f"{unknown('model', text, names)}, or the path of a Hugging Face config.json")
