"""One bar over the points of all `simulate` jobs, or without a terminal, a line now and then."""

import sys
import threading
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from tqdm import tqdm

from parasim.study import layout
from parasim.study.plan.estimates import guessed_s
from parasim.study.run.orders import Order

_LOOK_EVERY_S = 0.5
# Each pause between lines is as long as the run so far, up to the longest.
_FIRST_LINE_S, _LONGEST_PAUSE_S = 10, 1800


class _Job:
    """Its log tells how far it is, also from another node."""

    def __init__(self, order: Order) -> None:
        self._log = Path(layout.OUTCOMES.format(name=order.name))
        self.work_before = [0.0, *accumulate(map(guessed_s, order.points))]  # each point, and the end
        self.done = 0
        self.has_started = False
        self._bytes_seen = 0

    def look(self) -> None:
        """A retry starts a new log, and the last one is deleted once the table is made."""
        with suppress(OSError):
            size, self.has_started = self._log.stat().st_size, True
            if size != self._bytes_seen:
                self._bytes_seen, self.done = size, max(self.done, self._log.read_bytes().count(b"\n"))


class Progress:
    def __init__(self, orders: list[Order]) -> None:
        self._jobs = [_Job(order) for order in orders]
        self.total = sum(len(job.work_before) - 1 for job in self._jobs)
        self._first_seen: tuple[float, float] | None = None  # the time, and the work that was done by then
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._is_over.set()
        self._thread.join()

    def look(self, now: float) -> tuple[int, str]:
        """The points that are done, and what is to come. Compiling comes first, and says nothing of the pace."""
        for job in self._jobs:
            job.look()
        done = sum(job.done for job in self._jobs)
        if done == 0:
            return done, "simulating" if any(job.has_started for job in self._jobs) else "preparing"
        if done == self.total:
            return done, "making the tables and figures"
        work = sum(job.work_before[job.done] for job in self._jobs)
        since, work_then = self._first_seen = self._first_seen or (now, work)
        if work == work_then:
            return done, "simulating"
        work_left = sum(job.work_before[-1] for job in self._jobs) - work
        return done, f"about {tqdm.format_interval(work_left * (now - since) / (work - work_then))} left"

    def _show(self) -> None:
        started, next_line_s = time.monotonic(), float(_FIRST_LINE_S)
        style = "{n:,} of {total:,} points |{bar}| {elapsed}{postfix}"
        with tqdm(total=self.total, bar_format=style, disable=None, leave=False, dynamic_ncols=True) as bar:
            while not self._is_over.wait(_LOOK_EVERY_S):
                elapsed_s = time.monotonic() - started
                done, outlook = self.look(elapsed_s)
                if not bar.disable:
                    bar.n = done
                    bar.set_postfix_str(outlook)
                elif elapsed_s >= next_line_s:
                    next_line_s = elapsed_s + min(elapsed_s, _LONGEST_PAUSE_S)
                    elapsed = tqdm.format_interval(elapsed_s)
                    print(f"{done:,} of {self.total:,} points after {elapsed}, {outlook}", file=sys.stderr)
