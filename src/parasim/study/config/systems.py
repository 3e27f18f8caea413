"""Entries of `systems`: a label or a file under a name, or the options of a GPU cluster."""

import itertools
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, create_model

from parasim.errors import InputError
from parasim.study.config.combinations import Combinations
from parasim.study.config.entries import Entry
from parasim.study.config.sections import Section
from parasim.study.config.workload_kinds import CHECKED_AT_ONCE
from parasim.study.plan.rendering import check_system, cluster_label
from parasim.system.cluster.loading import is_cluster, read_cluster
from parasim.system.cluster.options import Cluster
from parasim.system.readers.labels import is_cluster_label, is_family


class NamedSystem(Section):
    """A label, a family or a file, under a name."""

    name: str | None = None
    """What figures and pages call it."""
    system: Annotated[str, AfterValidator(check_system)]
    """The label, family or file."""


class NamedCluster(Cluster):
    """A GPU cluster. An option that is given as a list is swept."""

    name: str | None = None
    """What figures and pages call it."""


def written_system() -> Any:
    """The type of an entry in the schema."""
    options: dict[str, Any] = {}
    for key, field in Cluster.model_fields.items():
        one: Any = field.rebuild_annotation()
        options[key] = one | list[one], Field(field.default, description=field.description)
    cluster = create_model("ClusterEntry", __base__=NamedCluster, __doc__=NamedCluster.__doc__, **options)
    return str | NamedSystem | cluster


def system_entry(written: Any) -> Entry[NamedSystem]:
    """A label or a path alone is short for a mapping."""
    if not isinstance(written, dict | str | int | float):
        raise InputError(
            f"expected a label, a file, or a mapping with `system` or with a cluster's `node`, not {written!r:.60}"
        )
    if not isinstance(written, dict):  # so that a mistake is placed at the entry, which has no key `system`
        check_system(str(written))
    options = written if isinstance(written, dict) else {"system": written}
    swept = {key: values for key, values in options.items() if isinstance(values, list) and key != "name"}
    if empty := [key for key, values in swept.items() if not values]:
        raise InputError(f"{empty[0]}: the list is empty. Give it a value")
    of_cluster = [key for key in options if key in Cluster.model_fields]
    if of_cluster and "system" in options:
        raise InputError(
            f"{of_cluster[0]} is an option of a cluster, whose entry has `node` in place of `system`, "
            "as in {node: dgx-h100, routing: ecmp}. To change a label or a file, use `overrides`"
        )
    if of_cluster:
        return _cluster_entry(options, swept)

    def combined(*values: Any) -> NamedSystem:
        return NamedSystem.model_validate(options | dict(zip(swept, values, strict=True)))

    return Entry(written, list(Combinations(combined, *swept.values())))


def _cluster_entry(options: dict[str, Any], swept: dict[str, list[Any]]) -> Entry[NamedSystem]:
    """Each combination becomes a label."""
    if not all(isinstance(each, str) for each in swept.get("placement", ())):
        swept = {key: values for key, values in swept.items() if key != "placement"}  # it lists positions

    def cluster(*values: Any) -> NamedCluster:
        return NamedCluster.model_validate(options | dict(zip(swept, values, strict=True)))

    def named(*values: Any) -> NamedSystem:
        chosen = NamedCluster(**options | dict(zip(swept, values, strict=True)))
        subject = "cluster" if "node" in swept else chosen.node
        name = chosen.name or chosen.describe(subject, "node", *swept)
        return NamedSystem.model_construct(name=name, system=cluster_label(chosen, "name"))

    for each in itertools.islice(Combinations(cluster, *swept.values()), CHECKED_AT_ONCE):
        cluster_label(each, "name")
    return Entry(options, Combinations(named, *swept.values()), tuple(swept))


def takes_ranks(source: str) -> bool:
    """Whether it is a family, as a cluster is without `nodes`."""
    if not is_cluster(source):
        return is_family(source)
    if is_cluster_label(source):
        return Cluster.from_label(source).nodes is None
    return read_cluster(Path(source).expanduser()).nodes is None


def family_count(entry: Entry[NamedSystem]) -> int:
    """How many of its systems are families, without making the combinations of a cluster's options."""
    if not entry.swept:
        return sum(takes_ranks(each.system) for each in entry)
    nodes = entry.written["nodes"] if "nodes" in entry.swept else [entry.written.get("nodes")]
    return len(entry) // len(nodes) * nodes.count(None)
