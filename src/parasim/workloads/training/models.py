"""The models that have a name."""

from dataclasses import fields, replace
from functools import partial
from typing import Annotated, Any

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.options import Flag, Options, whole
from parasim.workloads.training.layers import Model
from parasim.workloads.training.resnet import ResNet50
from parasim.workloads.training.transformer import Transformer

ANY_TRANSFORMER = "transformer"

_gpt2 = partial(Transformer, positions=1024)
_llama2 = partial(Transformer, sequence=4096, vocabulary=32000, is_llama=True)
_llama3 = partial(Transformer, sequence=8192, vocabulary=128256, kv_heads=8, is_llama=True)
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
    )
} | {"resnet50": ResNet50()}


_Size = Annotated[int, whole(most=limits.MAX_MODEL_SIZE), Flag("N")]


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
    image: _Size | None = None
    """The side of ResNet's images, in pixels."""
    classes: _Size | None = None
    """ResNet's classes."""

    def sizes(self) -> dict[str, Any]:
        return self.model_dump(include=set(ModelSizes.model_fields), exclude_none=True)


def model(name: str, **sizes: Any) -> Model:
    """A preset such as "resnet50" or "gpt2-small", with any of its sizes changed, or a new "transformer".

    A Transformer's sizes are `layers`, `hidden` and `heads`, which a new one needs, and `kv_heads`,
    `feed_forward`, `sequence` and `vocabulary`. ResNet's are `image` and `classes`. The model has `parameters`,
    and `forward_flops` for one sample.
    """
    name, given = model_name(name), ModelSizes(**sizes).sizes()
    allowed = [
        each.name for each in fields(PRESETS.get(name, Transformer)) if each.name in ModelSizes.model_fields
    ]
    if others := [key for key in given if key not in allowed]:
        raise unknown(f"size of {name}:", others[0], allowed)
    if name in PRESETS:
        return replace(PRESETS[name], **given)
    if missing := [key for key in ("layers", "hidden", "heads") if key not in given]:
        raise InputError(f"a {ANY_TRANSFORMER} of your own needs {', '.join(missing)}")
    return Transformer(name, **given)


def model_name(text: object) -> str:
    """Letter case and punctuation do not count, so that `ResNet-50` and `GPT-2 small` will do."""
    names = [*PRESETS, ANY_TRANSFORMER]
    by_letters = {_letters(name): name for name in names} | {"gpt2": "gpt2-small"}
    if _letters(text) not in by_letters:
        raise unknown("model", text, names)
    return by_letters[_letters(text)]


def _letters(text: object) -> str:
    return "".join(filter(str.isalnum, str(text))).lower()
