"""The parts that a system is built from, and what they come to at the user's prices."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from parasim.errors import InputError
from parasim.options import NonNegative, Options, read_by
from parasim.system.system import System

_CLUSTER_SWITCHES = ("leaf", "spine", "core")  # its others are parts of a node


class Bill(NamedTuple):
    devices: int  # one a rank
    switches: int
    ports: int  # of switches, in use
    nics: int
    copper_links: int  # a link is one cable, for both directions
    optical_links: int


def bill_of(system: System) -> Bill:
    """A cluster's scale-up network comes with its devices, and is not listed."""
    topology, cluster = system.topology.intact, system.cluster
    switches = topology.switches
    if cluster:  # the fabric's switches come first
        switches = sum(len(topology.tiers.get(tier, ())) for tier in _CLUSTER_SWITCHES)
    near, far = _cables(topology.links.source, topology.links.target, topology.nodes)
    if cluster:
        near, far = near[near < switches], far[near < switches]
    ports, is_inner = int((near < switches).sum() + (far < switches).sum()), far < switches
    # A rail's leaf serves the nodes of many racks.
    optical = int((~is_inner).sum()) if cluster and cluster.fabric in ("rail", "rail-only") else 0
    if "dragonfly" in topology.kind and topology.switch_places is not None:
        group = topology.switch_places[:, 1]
        optical += int((group[near[is_inner]] != group[far[is_inner]]).sum())
    elif topology.kind not in ("torus", "mesh"):
        optical += int(is_inner.sum())
    return Bill(topology.ranks, switches, ports, 2 * len(near) - ports, len(near) - optical, optical)


def _cables(source: np.ndarray, target: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the higher end of each. Two nodes have as many as they have links in the fuller direction."""
    pairs, pair = np.unique(
        np.minimum(source, target) * nodes + np.maximum(source, target), return_inverse=True
    )
    up, down = (np.bincount(pair[way], minlength=len(pairs)) for way in (source < target, source > target))
    return np.divmod(np.repeat(pairs, np.maximum(up, down)), nodes)


class Price(Options):
    """Of one part."""

    cost: NonNegative | None = None
    """In any currency, the same for all parts."""
    power_w: NonNegative | None = None
    """The watts that it draws."""


def _price(given: Any) -> Any:
    return given if isinstance(given, Mapping | Price) else {"cost": given}


_Price = Annotated[Price, read_by(_price, float | str | Price)]


class Prices(Options):
    """Of each part of the bill (docs/cost.md): its cost, or a mapping of `cost` and `power_w`."""

    key_noun = "part"

    device: _Price | None = None
    """A GPU or other processor, with its share of the node and of a cluster's scale-up network."""
    switch: _Price | None = None
    """A switch without its ports."""
    port: _Price | None = None
    """A switch's port that is in use."""
    nic: _Price | None = None
    """A NIC with one port."""
    copper_link: _Price | None = None
    """A copper cable."""
    optical_link: _Price | None = None
    """A fibre with both its transceivers."""
    note: str | None = None
    """Where the prices come from. The table, the figures and the page repeat it."""

    @model_validator(mode="after")
    def _has_a_price(self) -> Self:
        if not any(map(self._each, Price.model_fields)):
            raise InputError("no part has a price. Give one, as in `switch: 9000`")
        return self

    def totals(self, bill: Bill) -> dict[str, float]:
        """`cost` and `power_w`, each if any part has it."""
        return {
            total: sum(getattr(bill, parts) * amount for parts, amount in each.items())
            for total in Price.model_fields
            if (each := self._each(total))
        }

    def caveat(self) -> str:
        """What a reader of the totals must know."""
        totals_without: dict[str, list[str]] = {}
        for total in Price.model_fields:
            each = self._each(total)
            if each and (lacking := ", ".join(parts for parts in Bill._fields if parts not in each)):
                totals_without.setdefault(lacking.replace("_", " "), []).append(total.removesuffix("_w"))
        notes = [" ".join((self.note or "").split())]
        notes += [f"no {' or '.join(totals)} for {parts}" for parts, totals in totals_without.items()]
        return "; ".join(filter(None, notes))

    def _each(self, total: str) -> dict[str, float]:
        """By field of the bill. The prices are in its order."""
        prices = zip(Bill._fields, dict(self).values(), strict=False)
        return {
            parts: amount for parts, price in prices if (amount := getattr(price, total, None)) is not None
        }
