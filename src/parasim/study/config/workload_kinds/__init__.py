"""The kinds of workload that a config can name. A new one is a subclass of Workload and a line in KINDS."""

import itertools
from collections.abc import Collection
from typing import Any, get_args, get_origin

from parasim.errors import unknown
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.study.config.combinations import Combinations
from parasim.study.config.workload_kinds.base import Workload
from parasim.study.config.workload_kinds.chakra import Chakra
from parasim.study.config.workload_kinds.graph_file import GraphFile
from parasim.study.config.workload_kinds.single_collective import Allreduce, Collective
from parasim.study.config.workload_kinds.stencil import Stencil
from parasim.study.config.workload_kinds.training import Training

# A fault in one of these is reported with its line. Planning checks the others, once it has counted them.
_CHECKED_AT_ONCE = 100

KINDS: dict[str, type[Workload]] = {
    "allreduce": Allreduce,
    "chakra": Chakra,
    "collective": Collective,
    "stencil": Stencil,
    "file": GraphFile,
    "train": Training,
}


def workload_of(options: dict[str, Any]) -> Workload:
    return KINDS[options["kind"]].model_validate(options)


def parse_workloads(entry: Any) -> Collection[Workload]:
    """The workloads that an entry of the config stands for: one for each combination of its swept options."""
    options = _spelled_out(entry)
    fields = KINDS[options["kind"]].model_fields
    swept = {
        key: values
        for key, values in options.items()
        if isinstance(values, list) and values and key in fields and not _holds_many(fields[key].annotation)
    }

    def combined(*values: Any) -> Workload:
        chosen = dict(zip(swept, values, strict=True))
        if name := options.get("name"):
            chosen["name"] = " ".join([str(name), *(f"{key}={value}" for key, value in chosen.items())])
        return workload_of(options | chosen)

    workloads = Combinations(combined, *swept.values())
    list(itertools.islice(workloads, _CHECKED_AT_ONCE))
    return workloads


def _spelled_out(entry: Any) -> dict[str, Any]:
    """A kind, a collective or a path alone is short for a mapping."""
    if not isinstance(entry, dict):
        is_path = isinstance(entry, str) and ("." in entry or "/" in entry)
        entry = {"path": entry} if is_path else {"kind": entry}
    given = entry.get("kind", "file" if "path" in entry else "")
    kind = str(given).lower()
    if kind in COLLECTIVE_OPCODES:
        return {"opcode": kind} | entry | {"kind": "collective"}
    if kind not in KINDS:
        raise unknown("kind of workload", given, [*KINDS, *sorted(COLLECTIVE_OPCODES)])
    return entry | {"kind": kind}


def _holds_many(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple) or any(map(_holds_many, get_args(annotation)))
