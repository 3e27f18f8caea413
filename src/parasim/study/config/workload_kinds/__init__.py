"""The kinds of workload that a config can name: each generator, two kinds of file, and several jobs together."""

import itertools
from collections.abc import Collection
from typing import Any

from parasim.errors import unknown
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.study.config.combinations import Combinations
from parasim.study.config.workload_kinds.base import Workload
from parasim.study.config.workload_kinds.chakra import Chakra
from parasim.study.config.workload_kinds.generated import Generated, kind_of
from parasim.study.config.workload_kinds.graph_file import GraphFile
from parasim.study.config.workload_kinds.together import Jobs
from parasim.study.config.workload_kinds.training import Trained
from parasim.workloads.importers.chakra import is_trace
from parasim.workloads.registry import GENERATORS, generator

# A mistake in one of these is reported with its line. Planning checks the others, once it has counted them.
CHECKED_AT_ONCE = 100

KINDS: dict[str, type[Workload]] = {
    **{
        name: kind_of(name, generator(name), Trained if name == "train" else Generated) for name in GENERATORS
    },
    "chakra": Chakra,
    "file": GraphFile,
    "together": Jobs,
}


def workload_of(options: dict[str, Any]) -> Workload:
    return KINDS[options["kind"]].model_validate(options)


def parse_workloads(entry: Any) -> Collection[Workload]:
    """The workloads that an entry of the config stands for: one for each combination of its swept options."""
    options = _spelled_out(entry)
    swept = KINDS[options["kind"]].swept(options)

    def combined(*values: Any) -> Workload:
        chosen = dict(zip(swept, values, strict=True))
        if name := options.get("name"):
            chosen["name"] = " ".join([str(name), *(f"{key}={value}" for key, value in chosen.items())])
        return workload_of(options | chosen)

    workloads = Combinations(combined, *swept.values())
    list(itertools.islice(workloads, CHECKED_AT_ONCE))
    return workloads


def _spelled_out(entry: Any) -> dict[str, Any]:
    """A kind, a collective or a path alone is short for a mapping."""
    if not isinstance(entry, dict):
        is_path = isinstance(entry, str) and ("." in entry or "/" in entry)
        entry = {"path": entry} if is_path else {"kind": entry}
    of_path = "chakra" if is_trace(str(entry.get("path"))) else "file"
    given = entry.get("kind", of_path if "path" in entry else "")
    kind = str(given).lower()
    if kind in COLLECTIVE_OPCODES:
        return {"opcode": kind} | entry | {"kind": "collective"}
    if kind not in KINDS:
        raise unknown("kind of workload", given, [*KINDS, *sorted(COLLECTIVE_OPCODES)])
    return entry | {"kind": kind}
