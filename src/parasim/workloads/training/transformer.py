"""Decoder-only Transformers, split over ranks as in Megatron-LM (Shoeybi et al., 2019)."""

import math
from dataclasses import dataclass

from parasim.errors import InputError
from parasim.workloads.training.layers import Layer, Model, Op

_LOSS_SUMS = 3  # for each token: the largest logit, the target's logit and the softmax's denominator


@dataclass(frozen=True)
class Transformer(Model):
    """Like GPT-2: biases, learned positions, and a head that is tied to the embedding.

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
    positions: int = 0  # that are learned, if more than `sequence`
    is_llama: bool = False

    def __post_init__(self) -> None:
        if self.hidden % self.heads:
            raise InputError(f"heads ({self.heads}) must divide hidden ({self.hidden})")
        if self.heads % (self.kv_heads or self.heads):
            raise InputError(f"kv_heads ({self.kv_heads}) must divide heads ({self.heads})")

    def split(self, tensor_parallel: int) -> list[Layer]:
        if (heads := self.kv_heads or self.heads) % tensor_parallel:
            which = "key and value heads" if heads < self.heads else "heads"
            raise InputError(
                f"tensor_parallel ({tensor_parallel}) must divide the {heads} {which} of {self.name}"
            )
        words = math.ceil(self.vocabulary / tensor_parallel)
        block = (*self._attention(tensor_parallel), *self._feed_forward(tensor_parallel))
        return [
            Layer("embedding", self._embedding(words), self._state),
            *(Layer(f"block{index}", block, self._state) for index in range(self.layers)),
            Layer("head", self._head(words), self.sequence),
        ]

    @property
    def _state(self) -> int:
        return self.sequence * self.hidden

    def _embedding(self, words: int) -> tuple[Op, ...]:
        lookup = Op("words", moved=2 * self._state, weights=(words * self.hidden,), is_lookup=True)
        places = lookup._replace(
            name="positions", weights=(max(self.positions, self.sequence) * self.hidden,)
        )
        return (lookup._replace(forward_sum=self._state), *(() if self.is_llama else (places,)))

    def _attention(self, ways: int) -> list[Op]:
        queries = self.hidden // ways
        keys = self.hidden // self.heads * (self.kv_heads or self.heads) // ways
        # One kernel, which keeps the scores out of memory.
        attend = Op("attention", 4 * self.sequence**2 * queries, 2 * self.sequence * (queries + keys))
        return self._branch(queries + 2 * keys, attend, queries)

    def _feed_forward(self, ways: int) -> list[Op]:
        inner = math.ceil((self.feed_forward or 4 * self.hidden) / ways)
        widened = 2 * inner if self.is_llama else inner
        return self._branch(widened, Op("activation", moved=self.sequence * (widened + inner)), inner)

    def _branch(self, widened: int, middle: Op, narrowed: int) -> list[Op]:
        """The first product is split by columns and the second by rows, so each pass needs one all-reduce."""
        return [
            self._norm(),
            self._linear(self.hidden, widened)._replace(backward_sum=self._state),
            middle,
            self._linear(narrowed, self.hidden)._replace(forward_sum=self._state),
            Op("add", moved=3 * self._state),
        ]

    def _head(self, words: int) -> tuple[Op, ...]:
        logits = self._linear(self.hidden, words)._replace(
            weights=(words * self.hidden,), is_tied=not self.is_llama, backward_sum=self._state
        )
        loss = Op("loss", moved=2 * self.sequence * words, forward_sum=_LOSS_SUMS * self.sequence)
        return self._norm(), logits, loss

    def _norm(self) -> Op:
        return Op("norm", moved=2 * self._state, weights=(self.hidden,) * (1 if self.is_llama else 2))

    def _linear(self, inputs: int, outputs: int) -> Op:
        weights = (inputs * outputs,) if self.is_llama else (inputs * outputs, outputs)
        return Op("linear", 2 * self.sequence * inputs * outputs, self.sequence * (inputs + outputs), weights)
