"""The usual patterns of traffic, as pairs of a source and a target. Each takes 2 ranks or more."""

import numpy as np

from parasim.errors import InputError

Pairs = list[tuple[int, int]]


def permutation(ranks: int, seed: int = 1) -> Pairs:
    """Any in which no rank sends to itself, each as likely as the next."""
    generator, sources = np.random.default_rng(seed), np.arange(ranks)
    targets = sources
    while (targets == sources).any():
        targets = generator.permutation(ranks)
    return list(enumerate(targets.tolist()))


def shift(ranks: int, distance: int = 1) -> Pairs:
    if distance % ranks == 0:
        raise InputError(f"a distance of {distance} among {ranks} ranks would have each send to itself")
    return [(source, (source + distance) % ranks) for source in range(ranks)]


def incast(ranks: int, senders: int | None = None) -> Pairs:
    if senders is not None and senders >= ranks:
        raise InputError(f"an incast of {senders} senders needs {senders + 1} ranks or more, not {ranks}")
    return [(source, 0) for source in range(ranks - (senders or ranks - 1), ranks)]
