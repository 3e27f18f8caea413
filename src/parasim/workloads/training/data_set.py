"""The input pipeline: how many files each replica must read before each step, and what repeats in that."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.arrays import IntArray
from parasim.errors import InputError
from parasim.workloads.training.options import TrainingOptions

_LONGEST_PERIOD = 64  # of a pattern of runs that becomes a loop

Reads = tuple[int, ...]  # one step: the files that each replica reads before it


class Rounds(NamedTuple):
    times: int
    steps: "tuple[Reads | Rounds, ...]"


def schedule(replicas: int, options: TrainingOptions) -> Rounds:
    """All steps of the run."""
    if options.samples is None:
        return Rounds(options.steps or 1, ((0,) * replicas,))
    first, later = _epochs(replicas, options)
    if options.steps:
        epochs, rest = divmod(options.steps, len(first))
    else:
        epochs, rest = options.epochs or 1, 0
    if not epochs:
        return Rounds(1, _folded(first[:rest]))
    if np.array_equal(first, later):
        return Rounds(1, (Rounds(epochs, _folded(first)), *_folded(later[:rest])))
    return Rounds(1, (*_folded(first), Rounds(epochs - 1, _folded(later)), *_folded(later[:rest])))


def step_count(steps: Reads | Rounds) -> int:
    return steps.times * sum(map(step_count, steps.steps)) if isinstance(steps, Rounds) else 1


def _epochs(replicas: int, options: TrainingOptions) -> tuple[IntArray, IntArray]:
    """The reads [step, replica] of the first epoch, and of later ones, which start with a file in the cache."""
    assert options.samples and options.file_count
    samples, files, taken = options.samples, options.file_count, options.batch * (options.microbatches or 1)
    steps = samples // (replicas * taken)
    if files > samples:
        raise InputError(f"{samples:,} samples cannot fill {files:,} files")
    if not steps:
        raise InputError(f"a step takes {replicas * taken:,} samples, but the data set has only {samples:,}")
    limits.check_limit("steps of all replicas in an epoch", steps * replicas, limits.MAX_REPLICA_STEPS)
    limits.check_limit("samples times files", samples * files, limits.MAX_SAMPLES_TIMES_FILES)

    stride, offset = (1, samples // replicas) if options.sharding == "contiguous" else (replicas, 1)
    opening = np.arange(steps)[:, np.newaxis] * taken * stride + np.arange(replicas) * offset
    first_file, last_file = (each * files // samples for each in (opening, opening + (taken - 1) * stride))
    # A stride either misses no file, or is so long that each sample is in another one.
    touched = np.minimum(last_file - first_file + 1, taken)
    later = touched - (first_file == np.roll(last_file, 1, axis=0))
    return np.concatenate([touched[:1], later[1:]]), later


def _folded(reads: IntArray) -> tuple[Reads | Rounds, ...]:
    runs = [
        Rounds(sum(1 for _ in run), (step,)) for step, run in groupby(tuple(row.tolist()) for row in reads)
    ]
    while len(shorter := _with_loops(runs)) < len(runs):
        runs = shorter
    return tuple(runs)


def _with_loops(runs: Sequence[Rounds]) -> list[Rounds]:
    """From the start, each pattern that comes several times in a row as one loop."""
    folded, start = [], 0
    while start < len(runs):
        periods = range(1, min(_LONGEST_PERIOD, (len(runs) - start) // 2) + 1)
        times_of = {period: _times_in_a_row(runs, start, period) for period in periods} or {1: 1}
        period = max(times_of, key=lambda period: period * (times_of[period] - 1))
        times = times_of[period]
        folded.append(Rounds(times, tuple(runs[start : start + period])) if times > 1 else runs[start])
        start += period * times
    return folded


def _times_in_a_row(runs: Sequence[Rounds], start: int, period: int) -> int:
    end = start + period
    while end < len(runs) and runs[end] == runs[end - period]:
        end += 1
    return (end - start) // period
