import heapq

import numba
import numpy as np
import pytest

from parasim.engines.jit import draws, heap, machine


@numba.njit
def replay(events, operations, popped):
    for index, (time, item) in enumerate(operations):
        if time < 0:
            popped[index] = heap.pop(events)
        else:
            heap.push(events, time, item)


@numba.njit
def scatter_many(state, items, bins):
    for row in bins:
        state = draws.scatter(state, items, row)


@numba.njit
def matches_and_highest(words, first, mask, value):
    bits = machine.matches(words, first, mask, value)
    return bits, machine.highest_bit(bits)


@pytest.mark.parametrize("first", [0, 3, 32])
def test_a_block_is_compared_as_its_words_are(first):
    words = np.random.default_rng(first).integers(-(2**62), 2**62, 64)
    (places,) = np.nonzero(words[first : first + machine.BLOCK] % 4 == 1)
    for function in (matches_and_highest, getattr(matches_and_highest, "py_func", matches_and_highest)):
        assert function(words, first, 3, 1) == ((2**places).sum(), places[-1])


def test_the_heap_orders_by_time_and_then_by_item():
    random, model, operations, expected = np.random.default_rng(0), [], [], []
    for item in random.permutation(5000).tolist():
        is_pop = model and random.random() < 0.49
        operations.append((-1 if is_pop else random.integers(40), item))
        expected.append(heapq.heappop(model)[1] if is_pop else -1)
        if not is_pop:
            heapq.heappush(model, operations[-1])
    popped = np.full(5000, -1)
    replay(heap.new_heap(5000), np.array(operations), popped)
    assert popped.tolist() == expected


@pytest.mark.parametrize(("items", "count"), [(5, 8), (1000, 8), (77, 2), (300, 6)])
def test_scatter_is_multinomial(items, count):
    bins = np.zeros((20_000, count), np.int64)
    scatter_many(draws.first_state(1, 0), items, bins)
    assert (bins.sum(axis=1) == items).all()
    np.testing.assert_allclose(bins.mean(axis=0), items / count, rtol=0.04)
    covariance = items / count * (np.eye(count) - 1 / count)
    np.testing.assert_allclose(np.cov(bins.T), covariance, atol=0.05 * items / count)


@numba.njit
def toss(state):
    return 5 if draws.below(draws.next_state(state), 2) else 7


def test_the_generator_wraps_round_where_the_compiler_sees_that_only_the_sign_is_used():
    states = [draws.first_state(seed, 0) for seed in range(24)]
    top_bits = [(state * 6364136223846793005 + 1) % 2**64 >> 63 for state in states]
    assert list(map(toss, states)) == [5 if bit else 7 for bit in top_bits]
