"""The nodes of a user's topology: their order, which of them are ranks, and likely mistakes in their names."""

import re
from collections.abc import Iterable
from typing import Any

from parasim.errors import warn

Nodes = dict[str, dict[str, Any]]  # by name: `kind` and `ranks`, where given

NS3_HOST = "ns-3 host"  # a kind of node that is a rank even where all nodes are
_RANK_KINDS = ("rank", "host", "gpu", "server", "node", "h")
_RANK_NAME = re.compile(rf"(?:{'|'.join(_RANK_KINDS)})[ _-]?[0-9]+", re.IGNORECASE)
_MOST_NAMED = 5


def in_natural_order(nodes: Nodes) -> Nodes:
    """switch2 comes before switch10."""

    def padded(name: str) -> tuple[str, str]:
        return re.sub(r"[0-9]+", lambda digits: digits[0].rjust(20, "0"), name.lower()), name

    return {name: nodes[name] for name in sorted(nodes, key=padded)}


def rank_nodes(nodes: Nodes) -> Nodes:
    """The nodes that are ranks and not switches. Where all are, each is a switch with a rank on it."""
    if any("ranks" in node for node in nodes.values()):
        return {}
    if hosts := {name: node for name, node in nodes.items() if node.get("kind") == NS3_HOST}:
        return hosts
    ranks = {
        name: node
        for name, node in nodes.items()
        if (str(node["kind"]).lower() in _RANK_KINDS if "kind" in node else _RANK_NAME.fullmatch(name))
    }
    return ranks if len(ranks) < len(nodes) else {}


def warn_if_some_look_like_switches(nodes: Nodes) -> None:
    stems = {re.sub(r"[0-9]+", "", name): name for name in nodes if re.search(r"[0-9]", name)}
    kinds = {str(node.get("kind")): name for name, node in nodes.items()}
    has_odd_one = 0 < sum(not re.search(r"[0-9]", name) for name in nodes) < len(nodes)
    if len(stems) > 1 or len(kinds) > 1 or has_odd_one:
        warn(
            f"no node of the topology is marked as a rank, so each of the {len(nodes)} holds ranks, also any "
            "that is meant as a switch. To choose, name the ranks rank0, rank1 and so on"
        )


def warn_of_like_names(names: Iterable[str]) -> None:
    """`Leaf0`, `leaf_0` or `leaf00` beside `leaf0` makes a node of its own, and so another network."""
    first_spelling: dict[str, str] = {}
    pairs = [
        f"{first!r} and {name!r}"
        for name in names
        if (first := first_spelling.setdefault(_plain(name), name)) != name
    ]
    if pairs:
        more = f"; and {len(pairs) - _MOST_NAMED} more" if len(pairs) > _MOST_NAMED else ""
        warn(
            "the topology has names that differ only in letter case, spacing or leading zeros, and each is a "
            f"node of its own: {'; '.join(pairs[:_MOST_NAMED])}{more}. Spell them alike if they are one"
        )


def _plain(name: str) -> str:
    return re.sub(r"(?<=[^\W\d_])[\s_-]*(?:0+(?=\d))?", "", name.strip().casefold())
