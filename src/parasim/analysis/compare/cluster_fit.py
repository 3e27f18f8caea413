"""Fitting a cluster's options to measured times.

Between changes of algorithm and of the slowest link, a time is linear in the latencies and in the inverse rates. So
a round simulates each size once for each option, and solves for all on those slopes. Each count of NICs gets a fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from parasim.analysis.compare.calibration import OUTLIER
from parasim.analysis.compare.cluster_replay import Replay
from parasim.arrays import FloatArray
from parasim.errors import InputError, collected_warnings
from parasim.io.progress import progress_bar
from parasim.io.units import significant
from parasim.system.cluster.options import Cluster


class _Range(NamedTuple):
    power: int  # to which a time grows with the option
    least: float
    most: float


_RATE, _LATENCY = _Range(-1, 2e6, 1e13), _Range(1, 1e-8, 5e-3)
NIC, NIC_COUNT = "nic", "nics_per_node"
_SCALE_UP, _NVLS_SHARE = "scale_up", "nccl_nvls_share"
# Where the logs cannot tell two apart, the earlier is fitted: it is the likelier to differ between clusters.
OPTIONS = {
    NIC: _RATE,
    _SCALE_UP: _RATE,
    "nic_latency_s": _LATENCY,
    "nccl_launch_s": _LATENCY,
    "nccl_hop_s": _LATENCY,
    _NVLS_SHARE: _Range(-1, 0.05, 1.0),
    "nccl_channel_rate": _RATE,
    "scale_up_latency_s": _LATENCY,
    "switch_latency_s": _LATENCY,
}
_LINE_RATES = [gbit_per_s * 1e9 / 8 for gbit_per_s in (10, 25, 50, 100, 200, 400, 800)]
_NEAR_LINE_RATE = 0.03  # NCCL's choices jump at these rates, so a fit this near takes the rate itself
_SIZES_IN_ALL, _SIZES_OF_A_RUN = 36, (3, 12)  # that a fit simulates
_ROUNDS = 4
_NUDGE = 0.03  # of an option, for its slope
_SETTLED, _LEAST_GAIN = 0.01, 1e-3  # the search ends once the options, or the mean error, move by less
_DISTINCT = 0.03  # an option is open if earlier ones can make up for doubling it, to within this error
_ABOVE_SCATTER = 3  # or to within so many times the mean error that no option explains,
_ALWAYS_DISTINCT = 0.3  # but no more than this
_DOUBT = 0.5  # of a preset's logarithm. It weighs against that error
_AS_GOOD, _PROMISING = (1.25, 0.002), (1.5, 0.01)  # a mean error within this factor and margin of the least

Values = Mapping[str, float]


class ClusterFit(NamedTuple):
    cluster: Cluster  # without `nodes`
    fitted: list[str]  # names of options
    hidden_by: dict[str, str | None]  # for each open option, a fitted one that the logs cannot tell from it
    rival_nics: list[tuple[int, float]]  # other counts of NICs, with their rate, that fit as well


def value_of(cluster: Cluster, name: str) -> float:
    """Also of an option that is left to its preset."""
    if name.startswith("nccl_"):
        return getattr(cluster.nccl_constants, name.removeprefix("nccl_"))
    return getattr(cluster.hardware if hasattr(cluster.hardware, name) else cluster, name)


def fit_cluster(cluster: Cluster, replays: Sequence[Replay], hold_out: bool) -> ClusterFit:
    """The options that `cluster` states stay as they are."""
    count = int(np.clip(_SIZES_IN_ALL // len(replays), *_SIZES_OF_A_RUN))
    sizes = {each: _spread(each.run.sizes_to_fit(hold_out), count) for each in replays}
    within = {each: own for each, own in sizes.items() if not each.crosses_nodes}
    with collected_warnings([]):  # the comparison that follows gives them once
        # A node is fitted first, so that its errors do not mislead the search for the NICs.
        node = _Search(cluster, within).best_from({}) if within else None
        if node and len(within) == len(sizes):
            return _outcome(node, [], counts_nics=False)
        trials = _trials_of_nic_counts(cluster, sizes, node.values if node else {})
    least = min(each.error for each in trials)
    best, *rivals = (each for each in trials if _is_within(_AS_GOOD, each.error, least))
    return _outcome(best, rivals, counts_nics=not cluster.nics_per_node)


def _trials_of_nic_counts(
    cluster: Cluster, sizes: Mapping[Replay, list[int]], values: Values
) -> list["_Trial"]:
    """All get a round, and those that then show promise get the rest."""
    searches = [_Search(each, sizes) for each in _with_each_nic_count(cluster)]
    # Such runs use one NIC of any count.
    if all(each.run.ranks_per_node == 1 for each in sizes if each.crosses_nodes):
        trial = searches[0].best_from(searches[0].with_line_rate(values))
        return [trial._replace(base=each.base) for each in searches]
    progress = progress_bar("calibrating", searches)
    rough = {each: each.best_from(each.with_line_rate(values), rounds=1) for each in progress}
    least = min(trial.error for trial in rough.values())
    return [
        each.best_from(trial.values)
        for each, trial in rough.items()
        if _is_within(_PROMISING, trial.error, least)
    ]


def _spread(sizes: list[int], count: int) -> list[int]:
    return [sizes[place] for place in np.unique(np.linspace(0, len(sizes) - 1, count).round().astype(int))]


def _with_each_nic_count(cluster: Cluster) -> Iterator[Cluster]:
    """The preset's first. Several NICs on one GPU are as one faster NIC."""
    yield cluster
    node = cluster.hardware
    for count in range(node.gpus_per_node, 0, -1):
        if not cluster.nics_per_node and node.gpus_per_node % count == 0 and count != node.nics_per_node:
            with suppress(InputError):  # the fabric that is given may not take it
                yield cluster.changed(nics_per_node=count)


def _is_within(tolerance: tuple[float, float], error: float, other: float) -> bool:
    factor, margin = tolerance
    return error <= factor * other + margin


class _Trial(NamedTuple):
    base: Cluster
    values: Values  # of the options that are fitted
    hidden_by: dict[str, str | None]
    error: float  # the mean of the absolute logarithms


def _outcome(best: _Trial, rivals: Sequence[_Trial], counts_nics: bool) -> ClusterFit:
    cluster = best.base.changed(**best.values, nodes=None)
    fitted = list(best.values)
    if counts_nics and (not rivals or cluster.nics_per_node):
        cluster = cluster.changed(nics_per_node=cluster.hardware.nics_per_node)
        fitted.insert(0, NIC_COUNT)
    nodes = (each.base.changed(**each.values).hardware for each in rivals)
    return ClusterFit(cluster, fitted, best.hidden_by, [(each.nics_per_node, each.nic) for each in nodes])


class _Simulated(NamedTuple):
    values: Values
    seconds: FloatArray  # of all sizes of all runs
    labels: list[dict[int, str]]  # for each run, by size
    error: float


class _Search:
    """For one count of NICs."""

    def __init__(self, base: Cluster, sizes: Mapping[Replay, list[int]]) -> None:
        self.base, self._sizes = base, sizes
        self._presets = {name: value_of(base, name) for name in OPTIONS if name not in base.model_fields_set}
        times = ((replay.run.times_by_size(), own) for replay, own in sizes.items())
        self._measured = np.array([by_size[size] for by_size, own in times for size in own])

    def with_line_rate(self, values: Values) -> Values:
        """That which best gives the longest time of each run. Slopes cannot find it while NVLink is the slower."""
        if NIC not in self._presets:
            return values
        largest = {replay: own[-1:] for replay, own in self._sizes.items() if replay.crosses_nodes}
        search = _Search(self.base, largest)
        errors = {
            rate: search._simulated({**values, NIC: rate}).error
            for rate in [self._presets[NIC], *_LINE_RATES]
        }
        return {**values, NIC: min(errors, key=lambda rate: round(errors[rate], 2))}

    def best_from(self, values: Values, rounds: int = _ROUNDS) -> _Trial:
        usual = self._presets | {name: values[name] for name in values if name == NIC}
        at, best = self._simulated(values), None
        for _ in range(rounds):
            shares = self._shares(at)
            _, scatter = self._solved(at, shares, _told_apart(shares, _DISTINCT)[0], usual, 0.0)
            free, hidden_by = _told_apart(
                shares, min(max(_ABOVE_SCATTER * scatter, _DISTINCT), _ALWAYS_DISTINCT)
            )
            earlier, at = at, self._simulated(self._solved(at, shares, free, usual, scatter)[0])
            if best is None or at.error < best.error:
                best = _Trial(self.base, at.values, hidden_by, at.error)
            moves = np.log(self._vector(at.values) / self._vector(earlier.values))
            if np.abs(moves).max(initial=0) < _SETTLED or abs(at.error - earlier.error) < _LEAST_GAIN:
                break
        assert best
        return best

    def _vector(self, values: Values) -> FloatArray:
        return np.array([values.get(name, preset) for name, preset in self._presets.items()])

    def _simulated(self, values: Values) -> _Simulated:
        cluster = self.base.changed(**values)
        runs = [dict(zip(own, each.timed(cluster, own), strict=True)) for each, own in self._sizes.items()]
        seconds = np.array([timed.seconds for run in runs for timed in run.values()])
        labels = [{size: timed.label for size, timed in run.items()} for run in runs]
        return _Simulated(values, seconds, labels, float(np.abs(np.log(seconds / self._measured)).mean()))

    def _shares(self, at: _Simulated) -> dict[str, FloatArray]:
        """Of each time, the part that is in proportion to an option. The algorithms stay, as a change is no slope."""
        shares = {}
        for name, preset in self._presets.items():
            power, _, most = OPTIONS[name]
            value = at.values.get(name, preset)
            factor = 1 + _NUDGE if value * (1 + _NUDGE) <= most else 1 - _NUDGE
            cluster = self.base.changed(**{**at.values, name: value * factor})
            runs = zip(self._sizes, at.labels, strict=True)
            nudged = np.concatenate([replay.seconds(cluster, labels) for replay, labels in runs])
            shares[name] = np.clip((nudged / at.seconds - 1) / (factor**power - 1), 0, 1)
        return shares

    def _solved(
        self, at: _Simulated, shares: dict[str, FloatArray], free: list[str], usual: Values, scatter: float
    ) -> tuple[Values, float]:
        """The best values on the slopes, with all other options back at their presets, and the mean error there."""
        if not free:
            return {}, at.error
        now = {**self._presets, **at.values}
        _, least, most = np.array([OPTIONS[name] for name in free]).T
        start, centre = (np.log([each[name] for name in free]) for each in (now, usual))
        bounds, pull = (np.log(least), np.log(most)), max(scatter / _DOUBT, 1e-3)

        def residuals(logs: FloatArray) -> FloatArray:
            trial = self._presets | dict(zip(free, np.exp(logs), strict=True))
            growth = {name: (trial[name] / now[name]) ** OPTIONS[name].power for name in shares}
            seconds = at.seconds * _grown(shares, growth)
            return np.append(np.log(seconds / self._measured), pull * (logs - centre))

        found = least_squares(
            residuals, np.clip(start, *bounds), bounds=bounds, loss="soft_l1", f_scale=OUTLIER
        )
        values = {name: _rounded(name, value) for name, value in zip(free, np.exp(found.x), strict=True)}
        return values, float(np.abs(found.fun[: len(at.seconds)]).mean())


def _grown(shares: dict[str, FloatArray], growth: Values) -> FloatArray:
    """The factor on each time. NVLS reaches a share of the links' rate, so its part grows with both."""
    if {_SCALE_UP, _NVLS_SHARE} <= shares.keys():
        shares = shares | {_SCALE_UP: np.maximum(shares[_SCALE_UP] - shares[_NVLS_SHARE], 0)}
        growth = {**growth, _NVLS_SHARE: growth[_NVLS_SHARE] * growth[_SCALE_UP]}
    return np.maximum(
        1 + np.sum([share * (growth[name] - 1) for name, share in shares.items()], axis=0), 1e-6
    )


def _rounded(name: str, value: float) -> float:
    line_rates = (rate for rate in _LINE_RATES if name == NIC and abs(value / rate - 1) < _NEAR_LINE_RATE)
    return next(line_rates, significant(value, 3))


def _told_apart(shares: dict[str, FloatArray], distinct: float) -> tuple[list[str], dict[str, str | None]]:
    """The options that the times determine, and for each other the one that can best stand in for it."""
    free: list[str] = []
    hidden_by: dict[str, str | None] = {}
    for name, own in shares.items():
        earlier = np.array([shares[each] for each in free]).reshape(-1, len(own)).T
        parts = earlier * np.linalg.lstsq(earlier, own)[0]
        if np.abs(own - parts.sum(axis=1)).max() >= distinct:
            free.append(name)
        else:
            hidden_by[name] = free[int((own @ parts).argmax())] if own.max() >= distinct else None
    return free, hidden_by
