"""What a study compares. Rivals do the same work, on as many ranks, and differ in one list of the config."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from parasim.report.points import options_of
from parasim.report.selection import name_of, value_name
from parasim.study.plots.rows import short_name
from parasim.study.results.columns import CONDITION_COLUMNS

# The columns that hold rivals, and what a sentence calls one.
RIVALS = {
    "algorithm_asked": "algorithm",
    "system_name": "system",
    "variant": "workload option",
    "processor": "processor",
    "overrides": "override",
}
# With the size, these tell points apart. Engines are models of one thing, so they are no rivals.
SETTING = (
    "work",
    "variant",
    "system_name",
    "ranks",
    *CONDITION_COLUMNS,
    "algorithm_asked",
)

# Options that say what is to be done, not how. Workloads that differ in one are different workloads.
_OF_THE_WORK = re.compile(
    "(model|path|opcode|profile|recipe|ranks|groups?|dimensions|grid|loops|iterations|trip_counts|op_seconds"
    "|branch_probabilities|delay_s|compute|compute_s|layers|hidden|heads|kv_heads|feed_forward|sequence|vocabulary"
    r"|head_dim|gated|tied|causal|top_k|expert_feed_forward|shared_experts|dense_layers|expert_skew|start_s"
    r"|image|classes|experts|steps|samples|epochs|\w+_size|\w+_occurrences)="
)
_BEFORE_OPTION = re.compile(r" (?=\w+=)")
_AS_IN_LABELS = {"true": "True", "false": "False", "": "default"}  # from the cell of an option's column
_SETS_SAMPLES = re.compile(r"\b(batch|global_batch|microbatches|(tensor|pipeline|context)_parallel)=")


def with_rivals(
    points: pd.DataFrame, failures: Iterable[Mapping[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The points and the failed runs, with each column of SETTING.

    `workload` is split into the `work` and its `variant`: the options in which rivals for that work differ.
    `tokens` are those of a training step, or 0, and `fits` is false only for a plan that is too large.
    """
    failed = [
        {
            "system_name": run.get("system_family"),
            "options": "",
            "faults": "",
            **run,
            "algorithm_asked": run["algorithm"],
        }
        for run in failures
    ]
    # A rival may have failed everywhere.
    both = pd.concat([points, pd.DataFrame(failed)]) if failed else points
    work, variants = _split_workloads(both.drop_duplicates("workload"))
    systems = _system_names(both.drop_duplicates("system", ignore_index=True))

    def named(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(
            work=table["workload"].map(work),
            variant=table["workload"].map(variants),
            system_name=table["system"].map(systems),
            processor=table["processor"].replace("", "no processor"),
            overrides=table["overrides"].replace("", "no overrides"),
            tokens=(table["tokens_per_s"] * table["step_s"]).round().fillna(0) if "step_s" in table else 0,
            fits=table["fits"] != "false" if "fits" in table else True,
        )

    return named(points), named(both[len(points) :])


def setting_name(point: Mapping[Any, Any], columns: Iterable[str]) -> str:
    # `name_of` has words for the table's own columns.
    spoken = {"work": "workload", "variant": "workload_name", "algorithm_asked": "algorithm"}
    cells = {spoken.get(column, column): point[column] for column in columns}
    return name_of(cells, cells)


def may_differ_in_samples(variants: Iterable[str]) -> bool:
    """A training step holds `batch` times `microbatches` samples on each replica, however many those are."""
    return any(map(_SETS_SAMPLES.search, variants))


def work_in(label: str) -> tuple[str, ...]:
    """A workload's subject, and those of its options that say what is to be done."""
    subject, *parts = _BEFORE_OPTION.split(label)
    return subject, *filter(_OF_THE_WORK.match, parts)


def _split_workloads(workloads: pd.DataFrame) -> tuple[dict[str, str], dict[str, str]]:
    """A label is a subject, then `key=value` for each option that is not at its default."""
    columns = {column.removeprefix("workload_"): column for column in _options_of(workloads, "workload")}
    alike: dict[tuple[str, ...], list[tuple[Any, dict[str, str]]]] = defaultdict(list)
    for row in workloads.to_dict("records"):
        parts = _BEFORE_OPTION.split(row["workload"])[1:]
        alike[work_in(row["workload"])].append((row, {each.split("=")[0]: each for each in parts}))
    work, variants = {}, {}
    for (subject, *_), rivals in alike.items():
        shared = set.intersection(*(set(given.values()) for _, given in rivals))
        keys = dict.fromkeys(key for _, given in rivals for key in given if given[key] not in shared)
        for row, given in rivals:
            unsaid = {key: value_name(key, row[columns[key]]) if key in columns else "" for key in keys}
            work[row["workload"]] = " ".join([subject, *(each for each in given.values() if each in shared)])
            variants[row["workload"]] = " ".join(
                given.get(key, f"{key}={_AS_IN_LABELS.get(unsaid[key], unsaid[key])}") for key in keys
            )
    return work, variants


def _system_names(systems: pd.DataFrame) -> dict[str, str]:
    """The shortest name that tells each from the others of its rank count. A family keeps its name over counts."""
    entries, families = systems["system_name"], systems["system_family"]
    options = [column for column in _options_of(systems, "system") if column != "nodes"]  # that is its size
    details = [
        name_of(row, options) or row["system_family"]
        for row in systems[["system_family", *options]].to_dict("records")
    ]
    # In a sweep, the cluster with the default values has its entry's name as its family.
    is_named = entries.isin(entries[entries != families])
    names = entries.where(is_named, entries.map(short_name, na_action="ignore"))
    for longer in (
        entries.mask(is_named, [f"{a} ({b})" for a, b in zip(entries, details, strict=True)]),
        systems["system"],
    ):
        is_shared = systems.assign(name=names).duplicated(["name", "ranks"], keep=False)
        names = names.mask(names.isin(names[is_shared]), longer)
    return dict(zip(systems["system"], names, strict=True))


def _options_of(rows: pd.DataFrame, owner: str) -> list[str]:
    return [column for column, each in options_of(rows).items() if each == owner]
