"""The JSON that nccl-tests writes with -J. It holds the job's whole environment, so no message quotes from it."""

import re
from typing import Any, TypeVar

from parasim import limits
from parasim.analysis.compare.readers.nccl import Table, runs_of
from parasim.analysis.compare.readers.nccl_devices import Device
from parasim.analysis.compare.readers.nccl_variables import exported
from parasim.analysis.compare.runs import Hints, Run
from parasim.errors import InputError, located

_Value = TypeVar("_Value")
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number"}
_PROGRAM = re.compile(r"(\w{1,30}?)_perf\w*$")
_LEADING = ("size", "count", "type", "redop", "root")
_HALVES = ("out_of_place", "in_place")


def is_report(document: dict[str, Any]) -> bool:
    return "nccl_version" in document or {"config", "results"} <= document.keys()


def read(path: str, report: dict[str, Any], hints: Hints) -> list[Run]:
    table = Table(path, row_word="result", has_footer=True)
    with located(path):
        arguments = _member(report, "args", list, [])
        if program := arguments and _PROGRAM.search(str(arguments[0])):
            table.name = program[1]
        table.devices.by_rank = _devices(_member(report, "config", dict))
        for entry in report["env"] if isinstance(report.get("env"), list) else []:
            table.variables |= exported(str(entry))
        results = _member(report, "results", list)
        halves = [_member(result, half, dict, {}) for result in results for half in _HALVES]
        is_cpu_time = any("cpu_time" in half for half in halves)
        table.columns = [*_LEADING, *2 * ["cputime" if is_cpu_time else "time", "algbw", "busbw", "#wrong"]]
        keys = ("cpu_time" if is_cpu_time else "time", "alg_bw", "bus_bw", "nwrong")
        for number, result in enumerate(results, start=1):
            values = [result.get(key) for key in _LEADING]
            values += [(result.get(half) or {}).get(key) for half in _HALVES for key in keys]
            table.rows.append((number, list(map(_cell, values))))
    return runs_of(table, path, hints)


def _devices(config: dict[str, Any]) -> dict[int, Device]:
    """The file lists only the first device of each process."""
    listed = _member(config, "devices", list, [])
    per_process = _member(config, "nthreads", int, 1) * _member(config, "ngpus", int, 1)
    limits.check_limit("ranks", per_process * len(listed), limits.MAX_RANKS)
    by_rank: dict[int, Device] = {}
    for entry in listed:
        device = Device(
            _member(entry, "group", int, 0),
            _member(entry, "hostname", str),
            _member(entry, "device_info", str, "").strip(),
        )
        first = _member(entry, "rank", int)
        by_rank |= dict.fromkeys(range(first, first + per_process), device)
    return by_rank


def _member(parent: object, key: str, kind: type[_Value], default: _Value | None = None) -> _Value:
    if not isinstance(parent, dict):
        raise InputError(f"expected an object with the key {key!r}, as nccl-tests writes it")
    value = default if parent.get(key) is None else parent[key]
    if not isinstance(value, kind) or (isinstance(value, int) and value < 0):
        raise InputError(f"expected {_KINDS[kind]} under the key {key!r}, as nccl-tests writes it")
    return value


def _cell(value: object) -> str:
    """As the log would print it, with up to the six decimals that the file has."""
    if isinstance(value, float):
        return re.sub("0{1,4}$", "", f"{value:f}")
    return str(value).strip() or "none" if isinstance(value, int | str) else "N/A"
