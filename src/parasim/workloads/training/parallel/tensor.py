"""Tensor parallelism (Shoeybi et al., 2019), and sequence parallelism on its ranks (Korthikanti et al., 2022).

A branch of a block is a product split by columns, then one split by rows. Between branches every rank has the
whole hidden state, or with sequence parallelism its share of the tokens.
"""

from parasim.workloads.training.layers import Exchange, Op, Parts, Split
from parasim.workloads.training.parallel.mesh import TENSOR

_SUM, _GATHER, _SCATTER = ("all-reduce",), ("all-gather",), ("reduce-scatter",)


def own_tokens(tokens: int, split: Split) -> int:
    """Those that a rank has between branches."""
    return tokens // split.tensor if split.sequence_parallel else tokens


def by_columns(product: Op, inputs: int, split: Split) -> Parts:
    if not split.sequence_parallel:
        entry = Exchange("sum", TENSOR, inputs, backward=_SUM)
    else:
        entry = Exchange("tokens", TENSOR, inputs, _GATHER, _SCATTER)
        # A rank keeps only its own tokens, so the gradient of the weights needs the others again.
        product = product._replace(beside=(entry._replace(forward=(), backward=_GATHER),))
    return (product._replace(beside=(*product.beside, entry)),) if split.tensor_overlap else (entry, product)


def by_rows(product: Op, outputs: int, split: Split) -> Parts:
    total = summed(outputs, split)
    return (product._replace(beside=(total,)),) if split.tensor_overlap else (product, total)


def summed(outputs: int, split: Split) -> Exchange:
    """From each rank's partial sums to the hidden state."""
    if split.sequence_parallel:
        return Exchange("tokens", TENSOR, outputs, _SCATTER, _GATHER)
    return Exchange("sum", TENSOR, outputs, _SUM)


def on_own_tokens(parts: Parts, state: int, split: Split) -> Parts:
    """For parts in which a rank works on its share of the tokens, with sequence parallelism or without."""
    if split.sequence_parallel:
        return parts
    gather = Exchange("tokens", TENSOR, state)
    return gather._replace(backward=_GATHER), *parts, gather._replace(forward=_GATHER)
