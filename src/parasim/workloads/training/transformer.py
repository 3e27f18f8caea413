"""Decoder-only Transformers, dense or with experts, as one rank's share of each layer."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from parasim.errors import InputError
from parasim.workloads.training.dividing import check_divides
from parasim.workloads.training.layers import (
    Attention,
    Exchange,
    Layer,
    Model,
    Op,
    Parts,
    Product,
    Split,
    Streaming,
    linear,
)
from parasim.workloads.training.parallel import context, expert, tensor
from parasim.workloads.training.parallel.mesh import TENSOR

_LOSS_SUMS = 3  # for each token: the largest logit, the target's logit and the softmax's denominator
_LOGITS_KEPT = 3  # the loss has them in 16 and in 32 bits
_LOGITS_MOVED = 7  # in each pass: a cast between 16 and 32 bits, and a softmax in 32 bits
_MASK = 0.5  # dropout's byte for each element of 16 bits


class Latent(NamedTuple):
    """Attention whose queries, keys and values pass through narrow vectors (DeepSeek-V2, 2024)."""

    queries: int  # 0 if they come straight from the hidden state
    keys: int
    rotary: int  # the part of a key that all heads share
    value_dim: int


@dataclass(frozen=True)
class Transformer(Model):
    """Like GPT-2: biases, dropout, learned positions, and a head that is tied to the embedding.

    Or like Llama: none of those, and a gated feed-forward network.
    """

    optimizer_states = 3  # Adam

    name: str
    layers: int
    hidden: int
    heads: int
    sequence: int = 1024
    vocabulary: int = 50257
    feed_forward: int | None = None  # four times `hidden` unless given
    kv_heads: int | None = None  # as many as `heads` unless given
    head_dim: int | None = None  # `hidden` over `heads` unless given
    positions: int = 0  # that are learned, if more than `sequence`
    is_llama: bool = False
    gated: bool | None = None  # these two follow `is_llama` unless given
    tied: bool | None = None
    causal: bool | None = None
    fused_attention: bool = True
    window: int | None = None  # the most keys that a query attends to
    has_qkv_bias: bool = False
    has_head_norms: bool = False
    latent: Latent | None = None
    experts: int = 0
    top_k: int = 0
    expert_feed_forward: int | None = None  # `feed_forward` unless given
    shared_experts: int = 0
    dense_layers: int = 0  # the first blocks, which have no experts

    def __post_init__(self) -> None:
        if self.hidden % self.heads and not self.head_dim:
            raise InputError(f"heads ({self.heads}) must divide hidden ({self.hidden}), or give head_dim")
        check_divides("kv_heads", self.kv_heads or self.heads, self.heads, "heads")
        if self.latent and (self.kv_heads or self.heads) != self.heads:
            raise InputError(f"{self.name} has latent attention, in which kv_heads equal heads")
        if self.experts and not 1 <= self.top_k <= self.experts:
            raise InputError(f"top_k, the experts that a token goes to, must be from 1 to {self.experts}")
        of_experts = ("top_k", "expert_feed_forward", "shared_experts", "dense_layers")
        if not self.experts and (given := [name for name in of_experts if getattr(self, name)]):
            raise InputError(f"{given[0]} needs experts, and {self.name} has none")

    @property
    def tokens(self) -> int:
        return self.sequence

    @property
    def forward_flops(self) -> float:
        """Not those that unfused attention spends on masked pairs."""
        return (
            super().forward_flops
            if self.fused_attention
            else replace(self, fused_attention=True).forward_flops
        )

    def split(self, split: Split) -> list[Layer]:
        heads = self.kv_heads or self.heads
        which = "key and value heads" if heads < self.heads else "heads"
        check_divides("tensor_parallel", split.tensor, heads, f"{which} of {self.name}")
        if not self.experts and (split.expert > 1 or split.expert_skew > 1):
            option = "expert_parallel" if split.expert > 1 else "expert_skew"
            raise InputError(f"{option} needs experts, and {self.name} has none")
        share = _Share(self, split)
        attention, state = share.attention(), share.own_state
        dense = (*attention, *share.residual(share.feed_forward(share.width)))
        sparse = (*attention, *share.residual(share.experts())) if self.experts else dense
        return [
            Layer("embedding", share.embedding(), state, is_block=False),
            *(
                Layer(f"block{index}", dense if index < self.dense_layers else sparse, state)
                for index in range(self.layers)
            ),
            Layer("head", share.head(), share.tokens, is_block=False),
        ]


class _Share:
    """The parts of the layers on one rank. A tensor that the backward pass needs is counted once, where it is made."""

    def __init__(self, model: Transformer, split: Split) -> None:
        self.model, self.split, self.hidden = model, split, model.hidden
        self.tokens = context.own_tokens(model.sequence, split)
        self.own_tokens = tensor.own_tokens(self.tokens, split)
        self.state, self.own_state = self.tokens * self.hidden, self.own_tokens * self.hidden
        self.words = math.ceil(model.vocabulary / split.tensor)
        self.width = model.feed_forward or 4 * model.hidden
        self.heads = model.heads // split.tensor
        self.head_dim = model.head_dim or model.hidden // model.heads
        self.is_gpt = not model.is_llama

    def embedding(self) -> Parts:
        words = Op("words", moved=2 * self.state, weights=(self.words * self.hidden,), is_lookup=True)
        learned = max(self.model.positions, self.model.sequence) * self.hidden
        places = words._replace(name="positions", moved=2 * self.own_state, weights=(learned,))
        return words, tensor.summed(self.state, self.split), *[places] * self.is_gpt

    def residual(self, branch: Parts) -> Parts:
        size, mask = self.own_state, _MASK * self.own_state * self.is_gpt
        # Backward, the gradients of the two ways are added, and dropout takes a kernel of its own.
        kernels = Streaming(3 * size + mask, (3 + 2 * self.is_gpt) * size + mask)
        add = Op("add", moved=3 * size, shape=kernels, kept=mask)
        return self._norm(self.own_tokens, self.hidden), *branch, add

    def attention(self) -> Parts:
        model, queries = self.model, self.heads * self.head_dim
        keys = (model.kv_heads or model.heads) // self.split.tensor * self.head_dim
        if model.latent:
            values = outputs = self.heads * model.latent.value_dim
            entry = self._latent_entry(model.latent)
        else:
            values, outputs = keys, queries
            widen = linear(self.tokens, self.hidden, queries + 2 * keys, self.is_gpt or model.has_qkv_bias)
            entry = tensor.by_columns(widen, self.state, self.split)
        if model.has_head_norms:
            normed = self.tokens * (queries + keys)
            weights, kernels = (self.head_dim,) * 2, Streaming(2 * normed, 3 * normed)
            entry += (Op("norm", moved=2 * normed, weights=weights, shape=kernels, rebuilt=normed),)
        first, *others = self._attend(queries, keys + values, outputs)
        first = first._replace(kept=self.tokens * (queries + keys + values + outputs))
        core = context.with_all_keys(first, model.sequence * (keys + values)), *others
        narrow = linear(self.tokens, outputs, self.hidden, self.is_gpt)
        return self.residual((*entry, *core, *tensor.by_rows(narrow, self.state, self.split)))

    def feed_forward(self, width: int) -> Parts:
        widen, activation, narrow = self._network(self.tokens, math.ceil(width / self.split.tensor))
        return (
            *tensor.by_columns(widen, self.state, self.split),
            activation,
            *tensor.by_rows(narrow, self.state, self.split),
        )

    def experts(self) -> Parts:
        model, split = self.model, self.split
        width = model.expert_feed_forward or self.width
        count = expert.own_experts(model.experts, model.top_k, split)
        tokens = self.tokens / split.tensor
        routed = tokens * model.top_k
        arrived = expert.arrivals(routed, split)
        network = self._network(arrived / count, math.ceil(width / split.expert_tensor), count)
        network[0] = network[0]._replace(kept=network[0].kept + arrived * self.hidden)
        sort = Op("sort", moved=(tokens + routed) * self.hidden)
        parts = (
            _in_16_bits(linear(tokens, self.hidden, model.experts)),
            sort,
            *expert.dispatched(network, routed, self.hidden, split),
            # The router's weights scale the experts' activations, as in Megatron-Core, so the sum keeps nothing.
            sort._replace(name="weighted sum"),
        )
        shared = self.feed_forward(model.shared_experts * width) if model.shared_experts else ()
        return *tensor.on_own_tokens(parts, self.state, split), *shared

    def head(self) -> Parts:
        is_tied = self.is_gpt if self.model.tied is None else self.model.tied
        logits = _in_16_bits(linear(self.tokens, self.hidden, self.words))._replace(is_tied=is_tied)
        count = self.tokens * self.words
        traffic = _LOGITS_MOVED * count
        return (
            self._norm(self.own_tokens, self.hidden),
            *tensor.by_columns(logits, self.state, self.split),
            Op("loss", moved=2 * count, shape=Streaming(traffic, traffic), kept=_LOGITS_KEPT * count),
            Exchange("sum", TENSOR, _LOSS_SUMS * self.tokens, ("all-reduce",)),
        )

    def _latent_entry(self, latent: Latent) -> Parts:
        """Every rank has the narrowing product whole. Those that widen again are split by heads."""
        narrow, source = latent.queries + latent.keys, latent.queries or self.hidden
        queries = linear(self.tokens, source, self.heads * self.head_dim)
        return (
            linear(self.own_tokens, self.hidden, narrow + latent.rotary),
            self._norm(self.own_tokens, narrow),
            *tensor.by_columns(queries, self.tokens * (source + latent.keys + latent.rotary), self.split),
            linear(self.tokens, latent.keys, self.heads * (self.head_dim - latent.rotary + latent.value_dim)),
        )

    def _attend(self, queries: int, keys_and_values: int, outputs: int) -> list[Op]:
        """The widths are those of all the rank's heads."""
        model, tokens, sequence = self.model, self.tokens, self.model.sequence
        moved = tokens * (queries + outputs) + sequence * keys_and_values
        if model.fused_attention:
            window = min(model.window or sequence, sequence)
            seen = window - window**2 / (2 * sequence) if model.causal else sequence
            shape = Attention(self.heads * tokens, window)
            return [Op("attention", 2 * tokens * seen * (queries + outputs), moved, shape=shape)]
        scores, pairs = self.heads * tokens * sequence, tokens * sequence
        dropout = (1 + _MASK) * scores * self.is_gpt
        # Backward, it also reads the probabilities.
        softmax = Streaming(*((each + self.is_gpt) * scores + dropout for each in (2, 3)))
        compare = Product(tokens, self.head_dim, sequence, self.heads, may_be_fp8=False)
        mix = compare._replace(inputs=sequence, outputs=outputs // self.heads)
        return [
            Op("scores", 2 * pairs * queries, moved / 2 + scores, shape=compare, feeds_rebuilt=True),
            Op("softmax", moved=softmax.forward, shape=softmax, rebuilt=scores + dropout),
            Op("mix", 2 * pairs * outputs, moved / 2 + scores, shape=mix),
        ]

    def _network(self, rows: float, inner: int, count: int = 1) -> list[Op]:
        """`count` feed-forward networks, each of which takes so many rows."""
        is_gated = self.model.is_llama if self.model.gated is None else self.model.gated
        widened = 2 * inner if is_gated else inner
        activation = Streaming(count * rows * (widened + inner), count * rows * (2 * widened + inner))
        return [
            linear(rows, self.hidden, widened, self.is_gpt, count)._replace(kept=count * rows * widened),
            Op("activation", moved=activation.forward, shape=activation, rebuilt=count * rows * inner),
            linear(rows, inner, self.hidden, self.is_gpt, count),
        ]

    def _norm(self, rows: int, width: int) -> Op:
        """Its input is counted here too."""
        size = rows * width
        weights, kernels = (width,) * (1 + self.is_gpt), Streaming(2 * size, 3 * size)
        return Op("norm", moved=2 * size, weights=weights, shape=kernels, kept=size, rebuilt=size)


def _in_16_bits(product: Op) -> Op:
    assert isinstance(product.shape, Product)
    return product._replace(shape=product.shape._replace(may_be_fp8=False))
