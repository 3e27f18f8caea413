"""What a study compares. Rivals do the same work, on as many ranks, and differ in one list of the config."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

# The columns that hold rivals, and what a sentence calls one.
RIVALS = {
    "algorithm_asked": "algorithm",
    "system_name": "system",
    "options": "workload option",
    "processor": "processor",
    "overrides": "override",
}
# With the size, these tell points apart. Engines are models of one thing, so they are no rivals.
SETTING = (
    "work",
    "options",
    "system_name",
    "ranks",
    "processor",
    "overrides",
    "engine_asked",
    "algorithm_asked",
)

# Options that say what is to be done, not how. Workloads that differ in one are different workloads.
_OF_THE_WORK = re.compile(
    "(model|path|opcode|profile|recipe|ranks|groups?|dimensions|grid|loops|iterations|trip_counts|op_seconds"
    "|branch_probabilities|delay_s|compute|compute_s|layers|hidden|heads|kv_heads|feed_forward|sequence|vocabulary"
    r"|image|classes|experts|global_batch|steps|samples|epochs|\w+_size|\w+_occurrences)="
)
_FILE = re.compile(r"^(?:[^=]*/)?([^/=]+)\.[a-z]+\d?$")
_SETS_SAMPLES = re.compile(r"\b(batch|microbatches|(tensor|pipeline|context)_parallel)=")


def with_rivals(
    points: pd.DataFrame, failures: Iterable[Mapping[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The points and the failed runs, with each column of SETTING.

    `workload` is split into the `work`, and the `options` in which its rivals differ.
    """
    told = ["workload", "system", "system_family", "ranks", "bytes", "processor", "overrides", "engine_asked"]
    failed = pd.DataFrame(list(failures), columns=[*told, "algorithm"]).rename(
        columns={"algorithm": "algorithm_asked"}
    )
    both = pd.concat([points[told], failed[told]])  # a rival may have failed everywhere
    (work, options), systems = _split_workloads(both["workload"].unique()), _system_names(both)

    def named(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(
            work=table["workload"].map(work),
            options=table["workload"].map(options),
            system_name=table["system"].map(systems),
            processor=table["processor"].replace("", "no processor"),
            overrides=table["overrides"].replace("", "no overrides"),
        )

    return named(points), named(failed)


def may_differ_in_samples(options: Iterable[str]) -> bool:
    """A training step holds `batch` times `microbatches` samples on each replica, however many those are."""
    return any(map(_SETS_SAMPLES.search, options))


def _split_workloads(labels: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """A label is a subject, then `key=value` for each option that is swept or is not at its default."""
    alike: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for label in labels:
        subject, *given = re.split(r" (?=\w+=)", label)
        alike.setdefault((subject, *filter(_OF_THE_WORK.match, given)), {})[label] = given
    work, options = {}, {}
    for (subject, *_), rivals in alike.items():
        shared = set.intersection(*map(set, rivals.values()))
        keys = dict.fromkeys(
            each.partition("=")[0] for given in rivals.values() for each in given if each not in shared
        )
        for label, given in rivals.items():
            by_key = {each.partition("=")[0]: each for each in given}
            work[label] = " ".join([subject, *(each for each in given if each in shared)])
            options[label] = " ".join(by_key.get(key, f"{key}=default") for key in keys)
    return work, options


def _system_names(points: pd.DataFrame) -> dict[str, str]:
    """The config's entry, which a family keeps over rank counts, or a file's stem, if that tells it apart."""
    systems = points.drop_duplicates("system", ignore_index=True).astype({"system_family": object})
    names = systems["system_family"].fillna(systems["system"]).str.replace(_FILE, r"\1", regex=True)
    is_ambiguous = systems.assign(name=names).duplicated(["name", "ranks"], keep=False)
    return dict(
        zip(systems["system"], names.mask(names.isin(names[is_ambiguous]), systems["system"]), strict=True)
    )
