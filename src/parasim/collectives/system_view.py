"""What an algorithm may know of the system: where its members are after placement, and the links."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.collectives.libraries.nccl.hardware import Hardware
from parasim.errors import InputError
from parasim.io.overview import Table, as_html, fields
from parasim.io.units import format_rate


class LinkView(NamedTuple):
    """One-way links. An end is a switch, numbered from 0, or a position's `SystemView.end`."""

    source: IntArray
    target: IntArray
    bytes_per_s: FloatArray
    latency_s: FloatArray


class Hops(NamedTuple):
    """The next links of several messages."""

    message: IntArray
    link: IntArray  # the system's own number for it
    share: FloatArray  # of the message
    bytes_per_s: FloatArray
    latency_s: FloatArray  # until it can go on


# Routes messages from positions to positions: sprayed, or if the flag is set by one path each.
Follow = Callable[[IntArray, IntArray, bool], Iterator[Hops]]


@dataclass(frozen=True, eq=False, repr=False)
class SystemView:
    """`position`, `server`, `domain` and `end` have an entry for each member. The rest is the whole system's."""

    position: IntArray  # the system's rank on which the member runs
    server: IntArray
    domain: IntArray  # the scale-up network
    switch_names: tuple[str, ...]
    links: LinkView
    follow: Follow
    passing_s: float  # what a router adds to the latency of the links
    has_servers: bool = False  # if not, the ranks of one switch stand for a server
    hardware: Hardware | None = None  # of a GPU cluster's nodes

    def __post_init__(self) -> None:
        for array in (self.position, self.server, self.domain, *self.links):
            array.flags.writeable = False

    @property
    def end(self) -> IntArray:
        """The number by which `links` knows the member."""
        return len(self.switch_names) + self.position

    def of(self, members: IntArray) -> SystemView:
        """The view of some of its members, in this order."""
        if np.max(members) >= len(self.position):
            raise InputError(
                f"rank {np.max(members)} has no place on the system, which takes {len(self.position)} ranks"
            )
        return replace(
            self, position=self.position[members], server=self.server[members], domain=self.domain[members]
        )

    def digest(self) -> str:
        """Of all that it shows."""
        digest = hashlib.sha256(
            ascii(
                (len(self.position), self.switch_names, self.passing_s, self.has_servers, self.hardware)
            ).encode()
        )
        for array in (self.position, self.server, self.domain, *self.links):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        counts = len(self.position), len(self.switch_names), len(self.links.source)
        return "<SystemView: {} members, {} switches, {} links>".format(*counts)

    def _repr_html_(self) -> str:
        counts = {
            "members": len(self.position),
            "servers": len(np.unique(self.server)),
            "scale-up domains": len(np.unique(self.domain)),
            "switches": len(self.switch_names),
        }
        rates = zip(*np.unique(self.links.bytes_per_s, return_counts=True), strict=True)
        links = Table(("one-way links", "rate"), [(f"{count:,}", format_rate(rate)) for rate, count in rates])
        return as_html(
            "View of a system", [fields({name: f"{count:,}" for name, count in counts.items()}), links]
        )


ViewSource = Callable[[], SystemView]  # of all ranks. It is called only if an algorithm looks
Look = Callable[[IntArray], SystemView]  # of these ranks


class Viewer:
    """Shows the system to the algorithms of one translation, and remembers whether any of them looked."""

    def __init__(self, source: ViewSource | None = None) -> None:
        self._source = source
        self.was_asked = False

    def __call__(self, ranks: IntArray) -> SystemView:
        self.was_asked = True
        return self._whole.of(ranks)

    @cached_property
    def _whole(self) -> SystemView:
        if self._source is None:
            raise InputError(
                "it looks at the system, and none is given. Give --system, "
                "or in Python view=parasim.view_system(...)"
            )
        return self._source()

    @property
    def ranks(self) -> int:
        """How many have a place."""
        return len(self._whole.position)

    def digest(self) -> str:
        try:
            return self._whole.digest()
        except InputError:  # that too may have decided a schedule
            return "no view"


def view_source(view: SystemView | None) -> ViewSource | None:
    """For a user's argument `view`."""
    if view is not None and not isinstance(view, SystemView):
        raise InputError(f"`view` takes what parasim.view_system gives, not {view!r:.60}")
    return None if view is None else lambda: view
