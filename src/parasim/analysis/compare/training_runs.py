"""A table of measured training runs, each set against its simulated step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from parasim.api import simulate
from parasim.errors import InputError, ParaSimError, collected_warnings, located, unknown, warn
from parasim.io.files import PathLike
from parasim.io.progress import progress_bar
from parasim.io.tables import Row, read_table
from parasim.system.cluster.nodes import NODES
from parasim.system.cluster.options import Cluster
from parasim.workloads.processors import PROCESSORS, Processor
from parasim.workloads.training.generator import Training

# Columns, each with the option of `train` that it gives.
_COUNTS = {
    "gpus": "ranks",
    "layers": "layers",
    "hidden": "hidden",
    "heads": "heads",
    "ffn_hidden": "feed_forward",
    "vocab": "vocabulary",
    "seq_len": "sequence",
    "global_batch": "global_batch",
    "micro_batch": "batch",
    "tp": "tensor_parallel",
    "pp": "pipeline_parallel",
}
_COUNTS_WITH_DEFAULT = {
    "kv_heads": "kv_heads",
    "head_dim": "head_dim",
    "experts": "experts",
    "top_k": "top_k",
    "expert_ffn_hidden": "expert_feed_forward",
    "vpp": "virtual_stages",
    "cp": "context_parallel",
    "ep": "expert_parallel",
    "etp": "expert_tensor_parallel",
}
_SWITCHES = {
    "gated": "gated",
    "sequence_parallel": "sequence_parallel",
    "flash_attention": "fused_attention",
    "tp_overlap": "tensor_overlap",
    "dp_overlap": "overlap",
}
_HARDWARE = ("gpu", "gpus_per_node", "nvlink_domain", "nics_per_node", "nic_gbps")
_OTHERS = ("id", "step_s", "dp", "sharding", "recompute", "precision")
_OPTIONAL = ("peak_memory_gb", "family", "doubtful")
_COLUMNS = (*_HARDWARE, *_COUNTS, *_COUNTS_WITH_DEFAULT, *_SWITCHES, *_OTHERS, *_OPTIONAL)

_ZERO = {"none": 0, "optimizer": 1, "full": 3}
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_NODE_OF_GPU = {node.processor.name: name for name, node in NODES.items()} | {"A100-40GB": "dgx-a100"}

DENSE, FP8_OR_EXPERTS, MEMORY = "dense, 16 bits", "FP8 or experts", "peak memory"
_RESULTS = (
    *("id", "measured_s", "simulated_s", "error"),
    *("measured_memory_gb", "simulated_memory_gb", "memory_error"),
    *("kind", "gpu", "gpus", "family", "doubtful", "remarks"),
)


@dataclass(frozen=True)
class Setup:
    """All that a prediction may know of a run."""

    training: Training
    cluster: Cluster

    @property
    def kind(self) -> str:
        return FP8_OR_EXPERTS if self.training.experts or self.training.precision == "fp8" else DENSE


def read_rows(path: PathLike) -> list[Row]:
    return read_table(path, {column: (column,) for column in _COLUMNS}, _OPTIONAL)


def setup_of(row: Row) -> Setup:
    processor = _processor(row)
    options: dict[str, Any] = {option: _count(row, column) for column, option in _COUNTS.items()}
    for column, option in _COUNTS_WITH_DEFAULT.items():
        if row.number(column, 0):
            options[option] = _count(row, column)
    if "experts" not in options:  # some frameworks record a split of experts for a dense model too
        options.pop("expert_tensor_parallel", None)
    options |= {option: _choice(row, column, _TRUTH) for column, option in _SWITCHES.items()}
    options["zero"] = _choice(row, "sharding", _ZERO)
    options["recompute"] = _choice(row, "recompute", {each: each for each in ("none", "selective", "full")})
    options["precision"] = _choice(row, "precision", {each: each for each in ("bf16", "fp16", "fp8")})
    _check_mesh(row, options)
    nodes = _node_options(row, options["ranks"])
    with located(row.place):
        return Setup(
            Training(model="transformer", processor=processor, scatter_gather=True, **options),
            Cluster(node=_NODE_OF_GPU[processor.name], processor=processor, **nodes),
        )


def is_doubtful(row: Row) -> bool:
    return bool(row.text("doubtful")) and _choice(row, "doubtful", _TRUTH)


def measured_s(row: Row) -> float:
    if not (seconds := row.number("step_s")):
        raise row.error("step_s", "a step takes more than 0 seconds")
    return seconds


def compare(rows: Sequence[Row]) -> pd.DataFrame:
    """A row for each run. One that cannot be simulated has the cause in `remarks`, and costs no other."""
    progress = progress_bar("simulating", rows, unit="run")
    table = pd.DataFrame([_compared(row) for row in progress], columns=_RESULTS)
    failed = table[table["simulated_s"].isna()]
    if len(failed) == len(table):
        raise InputError(f"no run could be simulated. {failed['remarks'].iloc[0]}")
    for row, result in zip(rows, table.itertuples(), strict=True):
        if pd.isna(result.simulated_s):
            warn(f"{row.text('id')} is left out: {result.remarks!s}")
        elif result.remarks:
            warn(f"{row.text('id')} ({row.place}): {result.remarks!s}")
    table["error"] = table["simulated_s"] / table["measured_s"] - 1
    table["memory_error"] = table["simulated_memory_gb"] / table["measured_memory_gb"] - 1
    return table


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """The absolute errors of the runs that are not doubtful: of all, and then of each family."""
    trusted = table[~table["doubtful"].astype(bool)]
    errors = {kind: trusted["error"][trusted["kind"] == kind] for kind in (DENSE, FP8_OR_EXPERTS)}
    rows = []
    for what, signed in (errors | {MEMORY: trusted["memory_error"]}).items():
        known = signed.dropna()
        families = [(name, own) for name, own in known.groupby(trusted["family"]) if name]
        rows += [
            (what, family, len(own), own.abs().median(), own.abs().quantile(0.9), own.median())
            for family, own in [("all", known), *families]
            if len(own)
        ]
    return pd.DataFrame(rows, columns=["what", "family", "runs", "median_error", "p90_error", "bias"])


def _compared(row: Row) -> dict[str, Any]:
    result: dict[str, Any] = {key: row.text(key) for key in ("id", "gpu", "family")} | {"doubtful": 0}
    remarks: list[str] = []
    try:
        with collected_warnings(remarks):
            result |= {"measured_s": measured_s(row), "doubtful": int(is_doubtful(row))}
            if memory_gb := row.number("peak_memory_gb", 0):
                result["measured_memory_gb"] = memory_gb
            setup = setup_of(row)
            result |= {"kind": setup.kind, "gpus": setup.training.ranks}
            with located(row.place):
                result["simulated_memory_gb"] = setup.training.step().memory.total / 1e9
                result["simulated_s"] = float(simulate(setup.training.graph(), setup.cluster).finish_s.max())
    except ParaSimError as error:
        remarks = [str(error)]
    return result | {"remarks": "; ".join(remarks)}


def _count(row: Row, column: str) -> int:
    if (number := row.number(column)) < 1 or number % 1:
        raise row.error(column, f"expected a whole number, 1 or more, not {row.text(column)!r}")
    return int(number)


def _choice(row: Row, column: str, choices: dict[str, Any]) -> Any:
    # A column with empty cells comes out of pandas as 1.0 and 0.0.
    if (text := re.sub(r"[.,]0+$", "", row.text(column).lower())) not in choices:
        raise row.error(column, str(unknown("value", row.text(column), choices)))
    return choices[text]


def _check_mesh(row: Row, options: dict[str, Any]) -> None:
    replica = options["tensor_parallel"] * options["pipeline_parallel"] * options.get("context_parallel", 1)
    if row.text("dp") and (gpus := replica * _count(row, "dp")) != options["ranks"]:
        raise row.error("gpus", f"it is {options['ranks']}, but tp × pp × cp × dp = {gpus}")


def _processor(row: Row) -> Processor:
    """A variant that is not built in, such as `H100 PCIe`, counts as the GPU that it names."""
    given = row.text("gpu")
    words = re.findall(r"[A-Z0-9]+", given.upper())
    known = next((name for name in _NODE_OF_GPU if set(name.split("-")) <= set(words)), None)
    name = known or ("A100-80GB" if "A100" in words else None)
    if name is None:
        raise row.error("gpu", str(unknown("GPU", given, _NODE_OF_GPU)))
    if words != name.split("-"):
        warn(f"{given} is simulated as {name}")
    return PROCESSORS[name]


def _node_options(row: Row, gpus: int) -> dict[str, Any]:
    """An empty cell leaves what the GPU's usual node has."""
    options: dict[str, Any] = {
        column: _count(row, column) for column in ("gpus_per_node", "nics_per_node") if row.text(column)
    }
    if row.text("nic_gbps"):
        options["nic"] = f"{row.number('nic_gbps')} Gb/s"
    if row.text("nvlink_domain"):
        domain, node = _count(row, "nvlink_domain"), options.get("gpus_per_node")
        # A job takes equal parts of its racks, such as 64 of 72 GPUs, so that no group straddles two.
        parts = (
            range(node, min(domain, gpus) + 1, node) if node and gpus > domain and not domain % node else ()
        )
        options["gpus_per_domain"] = max((part for part in parts if gpus % part == 0), default=domain)
    return options
