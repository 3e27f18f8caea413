"""SuperBench's summaries: a flat JSON object for each node, with the metrics of nccl-bw or rccl-bw."""

import re
from collections import defaultdict
from typing import Any

from parasim import limits
from parasim.analysis.compare.readers.text import (
    MICROSECOND,
    Printed,
    factor_range,
    nodes_in_order,
    printed,
    rank_count,
)
from parasim.analysis.compare.runs import OPCODE_BY_SQUASHED_NAME, Hints, Run, Timing
from parasim.errors import InputError, located, warn
from parasim.io.units import non_negative

# benchmark[:label][/run]/operation_[serial_parallel:]bytes_metric[:rank]
_KEY = re.compile(
    r"([nr]ccl-bw[^/]*)(/\d+)?/([a-z]+)_(\d+_\d+:)?(\d{1,15})_(time|algbw|busbw)(:\d+)?", re.IGNORECASE
)
_STATUS = re.compile(r"[nr]ccl-bw[^/]*(?:/\d+)?/return_code(?::\d+)?")
_ROUNDING = 0.005001  # nccl-tests prints bandwidths with two decimals

_Samples = dict[tuple[Any, ...], dict[str, float]]  # by size and what repeats it: the value of each metric


def read(path: str, summaries: list[dict[str, Any]], hints: Hints) -> list[Run]:
    """The nodes, ranks and repetitions of a benchmark are pooled."""
    if hints.in_place:
        raise InputError(f"{path}: only nccl-tests and rccl-tests have a column for --in-place")
    pools: dict[tuple[str, str], _Samples] = defaultdict(lambda: defaultdict(dict))
    for node, summary in enumerate(summaries):
        for key, value in summary.items():
            if _STATUS.fullmatch(key) and value not in (0, "0", None):
                warn(f"{path}: {key} is {value}, so that benchmark failed on a node")
            if (match := _KEY.fullmatch(key.strip())) and value is not None:
                benchmark, run, operation, indices, size, metric, rank = match.groups()
                sample = pools[benchmark, operation.lower()][int(size), node, run, indices, rank]
                number = printed(value.strip()) if isinstance(value, str) else None
                sample[metric.lower()] = non_negative(f"{path}: {key}", number.value if number else value)
    if not pools:
        raise InputError(
            f"{path}: no key is like SuperBench's nccl-bw/allreduce_1024_time, nor like nccl-tests' `results`"
        )
    runs = []
    for (benchmark, operation), samples in pools.items():
        source, opcode = f"{path}, {benchmark}/{operation}", OPCODE_BY_SQUASHED_NAME.get(operation)
        if not opcode:
            warn(f"{source}: left out, as ParaSim has no such collective")
        elif hints.opcode in (None, opcode):
            with located(source):
                runs.append(_run(source, opcode, benchmark.partition(":")[2], samples, hints))
    return runs


def _run(source: str, opcode: str, label: str, samples: _Samples, hints: Hints) -> Run:
    timings = tuple(
        Timing(size, metrics["time"] * MICROSECOND, metrics.get("busbw"))
        for (size, *_), metrics in samples.items()
        if size and metrics.get("time", 0) * MICROSECOND
    )
    if not timings:
        raise InputError("it has no key that ends in _time, with a time above 0")
    limits.check_limit("bytes", max(timing.size for timing in timings), limits.MAX_BYTES)
    factors = factor_range(
        (Printed(metrics["algbw"], _ROUNDING), Printed(metrics["busbw"], _ROUNDING))
        for metrics in samples.values()
        if {"algbw", "busbw"} <= metrics.keys()
    )
    ranks = rank_count(opcode, hints, factors)
    return Run(source, opcode, nodes_in_order(ranks, hints), timings, (tuple(range(ranks)),), variant=label)
