"""A system's bill and cost as columns of results.csv. Planning fills them, so no stored point depends on a price."""

from typing import Any, NamedTuple

import numpy as np

from parasim.errors import InputError, warn
from parasim.system.bill import Bill, Prices, bill_of
from parasim.system.system import System


class Parts(NamedTuple):
    bill: Bill
    make: dict[str, object]  # what the bill does not tell of them, though a real price would


def parts_of(system: System) -> Parts | None:
    """None if only SuperSim knows the topology."""
    if isinstance(system.topology_or_error, InputError):
        return None
    if not (cluster := system.cluster):
        return Parts(bill_of(system), {"link rates": np.unique(system.topology.links.bytes_per_s).tolist()})
    node = cluster.hardware
    make = {"link rates": [node.nic], "processors": node.processor.name, "switch sizes": cluster.switch_ports}
    return Parts(bill_of(system), make | {"scale-up networks": (node.scale_up, node.gpus_per_domain)})


class CostColumns:
    """Of one sweep."""

    def __init__(self, prices: Prices | None) -> None:
        self._prices, self._note = prices, prices and prices.caveat()
        self._makes: dict[str, tuple[object, str]] = {}  # the first that is seen of each, and its system
        self._unlike: set[str] = set()

    def cells(self, system: str, parts: Parts | None) -> dict[str, Any]:
        if not parts or not self._prices:
            return parts.bill._asdict() if parts else {}
        for what, make in parts.make.items():
            first, other = self._makes.setdefault(what, (make, system))
            if make != first and what not in self._unlike:
                self._unlike.add(what)
                warn(
                    f"{other} and {system} have different {what}, but the same `prices`. "
                    "Put them in two `sweeps`, each with its own"
                )
        return parts.bill._asdict() | self._prices.totals(parts.bill) | {"prices_note": self._note}
