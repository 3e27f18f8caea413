"""Context parallelism: each rank has a share of every sequence, and attends to the keys and values of all.

As in ring attention (Liu et al., 2023), they travel while the kernel works on those that it has. Tokens are taken to
be dealt out so that causal attention costs every rank the same.
"""

from parasim.workloads.training.dividing import check_divides
from parasim.workloads.training.layers import Exchange, Op, Split
from parasim.workloads.training.parallel.mesh import CONTEXT


def own_tokens(sequence: int, split: Split) -> int:
    check_divides("context_parallel", split.context, sequence, "tokens of a sequence")
    tokens = sequence // split.context
    if split.sequence_parallel:
        check_divides("tensor_parallel", split.tensor, tokens, "tokens that sequence_parallel splits")
    return tokens


def with_all_keys(attention: Op, keys_and_values: int) -> Op:
    """The backward pass fetches them again, and returns their gradients."""
    ring = Exchange("keys", CONTEXT, keys_and_values, ("all-gather",), ("all-gather", "reduce-scatter"))
    return attention._replace(beside=(ring,))
