"""When a run warms up, logs and ends. All times are in time units, and NEVER until they are known.

The transactions created from `start` to `stop` are logged. The load goes on until they are complete, at `end`.
"""

import numpy as np

from parasim.engines.blast.measuring import Measurement, Tally
from parasim.engines.blast.sources import Messages, Pool, Sources
from parasim.engines.blast.warm_up import Detector
from parasim.engines.jit.heap import NEVER
from parasim.errors import warn
from parasim.system.hardware import EndPoint
from parasim.workloads.blast.model import Workload

_SATURATED_CYCLES = 5000  # over which the rates of a saturated network are measured
_SHARE_BEFORE_GIVING_UP = 0.25  # of a window


class Application:
    def __init__(self, sources: Sources, packet_flits: int, has_window: bool) -> None:
        self.sources, blast = sources, sources.blast
        self.rule = None if has_window else blast.warm_up
        self.detector = self.rule and Detector(blast, self.rule, sources.cycle)
        self.tally = Tally(len(blast.rates), packet_flits)
        self.complete = NEVER  # when it has logged enough
        self._wanted = np.where(blast.rates > 0, self.rule.num_transactions if self.rule else 0, 0)

    @property
    def is_saturated(self) -> bool:
        return bool(self.detector and self.detector.is_saturated)

    @property
    def logs(self) -> bool:
        return not (self.rule and self.is_saturated and self.rule.max_saturation_cycles is None)

    @property
    def expected_cycles(self) -> int:
        """For its slowest terminal to create the transactions that it is to log. 0 if it has no such aim."""
        if not self.rule or self.is_saturated:
            return 0
        return int(self.rule.num_transactions * self.sources.longest_mean_gap)

    def count_transactions(self, messages: Messages, start: int, now: int) -> None:
        """Set `complete` if the last terminal has now completed its number, or the time for that is up."""
        assert self.rule and self.detector
        cycle = self.sources.cycle
        ended = messages.arrived.max(axis=1)
        is_new = (messages.created[:, 0] >= start) & (ended != NEVER)
        terminal, ended = messages.source[is_new, 0], ended[is_new]
        counts = np.bincount(terminal, minlength=len(self._wanted))
        if (counts >= self._wanted).all():
            last = (counts.cumsum() - counts + self._wanted - 1)[self._wanted > 0]
            self.complete = int(ended[np.lexsort([ended, terminal])][last].max(initial=start))
        self._wanted -= counts
        if self.is_saturated:
            time_up = self.detector.ready + (self.rule.max_saturation_cycles or 0) * cycle
            self.complete = max(min(self.complete, time_up if time_up < now else NEVER), start)


class Phases:
    def __init__(self, workload: Workload, end_point: EndPoint, seed: int) -> None:
        self.workload, self.end_point = workload, end_point
        window, cycle = workload.window, workload.cycle
        self.applications = [
            Application(
                Sources(blast, cycle, np.random.default_rng([seed, blast.number])),
                end_point.packet_flits,
                window is not None,
            )
            for blast in workload.applications
        ]
        self.start = self.stop = self.end = self._middle = NEVER
        if window is not None:
            self.start = window.start * cycle
            if not workload.is_background:
                self.stop = window.stop * cycle
            self._middle = (window.start + window.stop) * cycle // 2
        self._last_logged = 0
        self._is_overloaded = False

    def observe(self, pool: Pool, since: int, now: int, graph_end: int) -> None:
        """Take in what happened from `since` until just before `now`."""
        seen = {each: pool.messages(each.sources.open, now) for each in self.applications}
        if self.start == NEVER:
            self._warm_up(seen, since, now)
        if self.start != NEVER and self.stop == NEVER:
            for each, messages in seen.items():
                if each.rule and each.complete == NEVER:
                    each.count_transactions(messages, self.start, now)
            self.stop = max(self.start, graph_end, *(each.complete for each in seen if each.rule))
        are_open = [self._log(pool, each, messages) for each, messages in seen.items() if each.logs]
        if self.stop < now and not any(are_open):
            self.end = max(self.stop, self._last_logged)
        for each, messages in seen.items():
            each.tally.count_flits(messages, max(since, self.start), min(now, self._counted_until))
            each.sources.close_complete(pool, messages)
        if self.workload.window is not None and not self.workload.is_background:
            self._watch_for_overload(now)

    @property
    def soonest_end(self) -> int:
        """Roughly. It is 0 while there is no telling."""
        if self.stop != NEVER:
            return self._may_give_up_from if self.workload.gives_up_early else self.stop
        if self.start == NEVER:
            return 0
        return self.start + max(each.expected_cycles for each in self.applications) * self.workload.cycle

    @property
    def _may_give_up_from(self) -> int:
        return self.start + int(_SHARE_BEFORE_GIVING_UP * (self.stop - self.start))

    @property
    def _counted_until(self) -> int:
        """The end of the time over which rates are measured."""
        return self.end if self.workload.window is None else self.stop

    def _warm_up(self, seen: dict[Application, Messages], since: int, now: int) -> None:
        for each, messages in seen.items():
            if each.detector and each.detector.ready == NEVER:
                each.detector.observe(messages, since, now)
        self.start = max(each.detector.ready for each in seen if each.detector)
        if self.start == NEVER:
            return
        if self.workload.is_background:
            self.start = now  # the graph cannot start in the past
        others_go_on = self.workload.is_background or any(each.logs for each in seen)
        for each in seen:
            if not each.logs:
                each.complete = self.start + (0 if others_go_on else _SATURATED_CYCLES * self.workload.cycle)
                if others_go_on:
                    each.sources.stop()
                    warn(f"blast application {each.sources.blast.number} was judged saturated, and stopped")

    def _log(self, pool: Pool, application: Application, messages: Messages) -> bool:
        """Returns whether logged transactions are still open."""
        created, ended = messages.created[:, 0], messages.arrived.max(axis=1)
        is_logged = (self.start <= created) & (created < self.stop)
        is_complete = is_logged & (ended != NEVER)
        application.tally.log(pool, messages.of(is_complete), self._middle)
        self._last_logged = int(ended[is_complete].max(initial=self._last_logged))
        return bool((is_logged != is_complete).any())

    def _watch_for_overload(self, now: int) -> None:
        """An overloaded run ends as soon as that is plain, since its logged messages would take ever longer."""
        tallies = [each.tally for each in self.applications]
        if now < self.stop:
            may_give_up = self.workload.gives_up_early and now >= self._may_give_up_from
            is_overloaded = may_give_up and any(each.falls_behind(plainly=True) for each in tallies)
        else:
            is_late = self.end == NEVER and now > 2 * self.stop
            is_overloaded = is_late or any(each.falls_behind() or each.latency_grows() for each in tallies)
        if is_overloaded:
            self._is_overloaded, self.end = True, min(self.stop, now)
            self.stop = self.end

    def measurement(self) -> Measurement:
        parts = tuple(self._measured([each]) for each in self.applications)
        return self._measured(self.applications, parts)

    def _measured(self, applications: list[Application], parts: tuple[Measurement, ...] = ()) -> Measurement:
        cycle, tallies = self.workload.cycle, [each.tally for each in applications]
        cycles = max(self._counted_until - self.start, 1) / cycle
        rates = np.sum([each.flits for each in tallies], axis=0) / cycles / self.workload.full_rate
        lags = self.workload.is_background and any(each.falls_behind() for each in tallies)
        packets = 0 if self._is_overloaded else sum(each.packets for each in tallies)
        latency = float(sum(each.latencies for each in tallies) / packets) if packets else None
        return Measurement(
            injected_rate=round(float(rates[0].mean()), 12),
            delivered_rate=round(float(rates[1].mean()), 12),
            saturated=self._is_overloaded or lags or any(each.is_saturated for each in applications),
            packets=packets,
            latency_cycles=latency and latency / cycle,
            latency_s=latency and latency / self.end_point.units_per_second,
            is_background=self.workload.is_background,
            end_cycle=self.end // cycle,
            terminal_rates=rates,
            applications=parts,
            logged=[] if parts else tallies[0].logged,
        )
