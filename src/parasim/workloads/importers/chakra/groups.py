"""Which ranks take part in a collective."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from parasim import limits
from parasim.errors import InputError, located
from parasim.graph.ir import Group
from parasim.io.files import PathLike, read_json
from parasim.io.units import whole_number
from parasim.workloads.importers.chakra.records import ALL_RANKS, Node

Groups = dict[str, Group]  # by name; an empty one is all ranks


def read_groups(source: Mapping[Any, Sequence[int]] | PathLike) -> Groups:
    """From ASTRA-sim's JSON object of names and their ranks, parsed or in a file."""
    given, place = (
        (read_json(source), source) if isinstance(source, str | os.PathLike) else (source, "groups")
    )
    with located(place):
        return _groups(given)


def declared_groups(nodes: list[Node]) -> Groups:
    """Those of the metadata nodes, in which PyTorch lists its process groups as JSON within a string."""
    groups: Groups = {}
    for node in nodes:
        if "pg_name" not in node.inputs:
            continue
        listing = node.inputs[node.inputs.find("[{") : node.inputs.rfind("}]") + 2].replace('\\"', '"')
        # A collective that needs a group which cannot be read will say so.
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            for entry in json.loads(listing):
                size = min(entry["group_size"], limits.MAX_RANKS) if "group_size" in entry else 0
                groups[str(entry["pg_name"])] = _members(entry["pg_name"], entry["ranks"] or range(size))
    return groups


def header_groups(header: Mapping[str, Any]) -> Groups:
    """Those of a trace that ParaSim wrote."""
    with located("parasim_groups"):
        try:
            listing = json.loads(str(header.get("parasim_groups", "{}")))
        except (ValueError, RecursionError):
            listing = None
        return _groups(listing)


def name_of_group(node: Node) -> str:
    """STAGE's older traces have `comm_group`, a number, in place of `pg_name`."""
    names = (str(node.attributes.get(attribute, "")).strip() for attribute in ("pg_name", "comm_group"))
    return next(filter(None, names), ALL_RANKS)


def group_of(
    node: Node, rank: int, everyone: Group, groups: Groups, dimensions: Sequence[int] | None
) -> Group:
    name, involved = name_of_group(node), node.attributes.get("involved_dim")
    if name != ALL_RANKS and name not in groups:
        raise InputError(
            f"nothing says which ranks are in its group {name!r}. Give `groups`, a JSON file of them"
        )
    group = groups.get(name) or everyone
    if name != ALL_RANKS or not isinstance(involved, list) or all(involved):
        return group
    if dimensions is None:
        raise InputError(
            f"its involved_dim {involved} picks dimensions of ASTRA-sim's network. "
            "Give `dimensions`, the npus_count of that network"
        )
    for axis, width in enumerate(dimensions):
        if axis >= len(involved) or not involved[axis]:
            stride = math.prod(dimensions[:axis])
            group = tuple(member for member in group if member // stride % width == rank // stride % width)
    return group


def _groups(listing: object) -> Groups:
    if not isinstance(listing, Mapping):
        raise InputError('expected an object of groups and their ranks, such as {"1": [0, 1], "2": [2, 3]}')
    return {str(name).strip(): _members(name, ranks) for name, ranks in listing.items()}


def _members(name: object, ranks: object) -> Group:
    with located(f"group {name!r}"):
        if not isinstance(ranks, list | tuple | range):
            raise InputError(f"expected a list of ranks, not {ranks!r:.60}")
        members = tuple(whole_number("a rank", rank, least=0) for rank in ranks)
        if len(set(members)) < len(members):
            raise InputError("it lists a rank twice")
    return members
