"""The window kernel's ports, of routers and of interfaces, against a port that is simulated flit by flit."""

from collections import Counter, deque

import numba
import numpy as np
import pytest

from parasim.engines.flit.windows import arbiter, interfaces, queues
from parasim.engines.flit.windows.queues import FLIT_BITS, MESSAGE_BITS, MESSAGE_MASK

WINDOW = 74


@numba.njit
def window_port(fifo, arrivals, departures, sent_in_window):
    """`arrivals` has rows of (cycle, VC, message, flits)."""
    start = done = sent = turn = 0
    while sent < len(departures):
        while done < len(arrivals) and arrivals[done, 0] < start + WINDOW:
            cycle, vc, message, flits = arrivals[done]
            entry = cycle << FLIT_BITS | vc << MESSAGE_BITS | message
            for _ in range(flits):
                queues.push(fifo, vc, entry)
            done += 1
        count = arbiter.send(fifo.pool, fifo.rows[turn], fifo.rows[1 - turn], sent_in_window, start, WINDOW)
        for index in range(count):
            departures[sent + index] = sent_in_window[index]
            turn = 1 - (sent_in_window[index] >> MESSAGE_BITS & 1)
        start, sent = start + WINDOW, sent + count


def fast(arrivals):
    fifo = queues.new_queues(2, len(arrivals), room=1)
    departures = np.zeros(arrivals[:, 3].sum(), np.int64)
    window_port(fifo, arrivals, departures, np.zeros(WINDOW, np.int64))
    return np.column_stack([departures >> FLIT_BITS, departures & MESSAGE_MASK]), fifo.pool[0]


@numba.njit
def interface_port(interface, arrivals, departures):
    runs, port = interface.runs, interface.ports[1]
    now = done = sent = 0
    while sent < len(departures):
        end = now + WINDOW
        while done < len(arrivals) and arrivals[done, 0] < end:
            cycle, vc, message, flits = arrivals[done]
            run = interfaces.append_run(interface, 2 + vc)
            run.ready, run.flits, run.message = cycle, flits, message
            done += 1
        heads = interfaces.Heads(np.int64(port.favoured), np.int64(port.other))
        while max(now, interfaces.first_ready(runs, heads)) < end:
            now = max(now, interfaces.first_ready(runs, heads))
            burst, heads = interfaces.take_burst(interface, heads, now, end)
            for flit in range(burst.flits):
                departures[sent] = now, np.int64(runs[burst.follower if flit % 2 else burst.opener].message)
                now, sent = now + 1, sent + 1
        (port.favoured, port.other), now = heads, end


def in_bursts(arrivals):
    departures = np.zeros((arrivals[:, 3].sum(), 2), np.int64)
    interface_port(interfaces.new_interfaces(2, len(arrivals)), arrivals, departures)
    return departures


def slow(arrivals):
    coming, waiting, departures = deque(arrivals.tolist()), (deque(), deque()), []
    cycle = turn = 0
    while coming or any(waiting):
        while coming and coming[0][0] == cycle:
            _, vc, message, flits = coming.popleft()
            waiting[vc].extend([message] * flits)
        for vc in (turn, 1 - turn):
            if waiting[vc]:
                departures.append((cycle, waiting[vc].popleft()))
                turn = 1 - vc
                break
        cycle += 1
    return np.array(departures)


@pytest.mark.parametrize("seed", range(40))
def test_every_flit_leaves_in_the_same_cycle(seed):
    random = np.random.default_rng(seed)
    count, longest = random.integers(1, 400), random.choice([1, 3, 140, 700])
    flits = np.where(random.random(count) < 0.3, random.integers(1, longest + 1, count), 1)
    cycles = np.sort(random.integers(0, 1 + flits.sum() * random.choice([0.1, 0.9, 2]), count))
    vcs = (random.random(count) < random.choice([0, 0.1, 0.5])).astype(int)
    arrivals = np.column_stack([cycles, vcs, np.arange(count), flits])
    expected = slow(arrivals)
    np.testing.assert_array_equal(fast(arrivals)[0], expected)
    np.testing.assert_array_equal(in_bursts(arrivals), expected)


def test_regrouping_is_exact_where_messages_follow_each_other():
    random = np.random.default_rng(1)
    columns = [np.arange(400), random.integers(0, 2, 400), np.arange(400), random.integers(1, 700, 400)]
    arrivals = np.column_stack(columns)
    departures, pool_used = fast(arrivals)
    np.testing.assert_array_equal(departures, slow(arrivals))
    assert pool_used < 2 * len(departures)


def overloaded(flits):
    """Eight flits a cycle, of three messages at a time, of which the port can send one."""
    random, index = np.random.default_rng(1), np.arange(flits)
    messages = index * 5 // flits + random.integers(0, 3, flits)
    return np.column_stack([index // 8, random.integers(0, 2, flits), messages, np.ones(flits, int)])


def test_regrouping_a_long_queue_keeps_every_flit_and_nearly_each_messages_end():
    arrivals = overloaded(200_000)
    ours, expected = fast(arrivals)[0], slow(arrivals)
    assert Counter(ours[:, 1].tolist()) == Counter(expected[:, 1].tolist())
    np.testing.assert_array_equal(ours[:, 0], expected[:, 0])
    for message in range(7):
        end, true_end = (rows[rows[:, 1] == message, 0].max() for rows in (ours, expected))
        assert end == pytest.approx(true_end, rel=0.003)


def test_a_backlog_ten_times_as_long_takes_no_more_of_the_pool():
    assert fast(overloaded(3_000_000))[1] <= fast(overloaded(300_000))[1]
