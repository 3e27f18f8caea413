"""A fault as the user gives it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import model_validator

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.units import format_time
from parasim.options import Index, NonNegative, Options, Positive, Share, Time, listed, read_by

_OF_LINKS = ("link", "switch", "nic_of_rank", "random_links", "random_switches", "random_nics")
_OF_RANKS = ("rank", "random_ranks")
_COMMA_BETWEEN_NAMES = re.compile(r",(?![^()]*+\))")  # not that of "router (0, 1)"
NO_FAULTS = "none"


def _ends(value: Any) -> tuple[str, ...]:
    ends = _COMMA_BETWEEN_NAMES.split(value.strip("[]")) if isinstance(value, str) else listed(value)
    if len(ends) != 2:
        raise InputError(f"it takes the names of two ends, such as [leaf0, spine0], not {value!r:.60}")
    return tuple(str(end).strip() for end in ends)


Ends = Annotated[tuple[str, str], read_by(_ends, list[str | int] | str)]
Name = Annotated[str, read_by(lambda name: str(name).strip(), str | int)]


class Fault(Options):
    """One key says what is hit, and `share` or `slowdown` how hard."""

    key_noun = "key of a fault"

    link: Ends | None = None
    """All links between these two switches or ranks, both ways."""
    switch: Name | None = None
    """All links of this switch."""
    nic_of_rank: Index | None = None
    """The links by which this rank reaches the network."""
    random_links: Share | None = None
    """This share of the links between switches, drawn by the seed."""
    random_switches: Share | None = None
    """This share of the switches that only join other switches."""
    random_nics: Share | None = None
    """This share of the system's NICs."""
    share: Share | None = None
    """The share of its speed that a link keeps. 0 is dead."""
    rank: Index | None = None
    """A slow rank."""
    random_ranks: Share | None = None
    """This share of the graph's ranks is slow."""
    slowdown: Positive | None = None
    """A slow rank's computation takes so many times as long."""
    jitter: NonNegative | None = None
    """Each computation of each rank takes longer by a random share, which is exponential with this mean."""
    from_s: Time = 0.0
    """When the fault begins."""
    until_s: Time | None = None
    """When it ends. By default it lasts."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        subjects = (*_OF_LINKS, *_OF_RANKS, "jitter")
        given = [key for key in subjects if getattr(self, key) is not None]
        if len(given) != 1:
            has = f"This has {' and '.join(given)}" if given else "This has none"
            raise InputError(f"a fault has one of the keys {', '.join(subjects)}. {has}")
        for key, goes_with, example in (
            ("share", _OF_LINKS, "0 if it is dead"),
            ("slowdown", _OF_RANKS, "such as 1.3"),
        ):
            if given[0] in goes_with and getattr(self, key) is None:
                raise InputError(f"{given[0]} needs a {key}, {example}")
            if given[0] not in goes_with and getattr(self, key) is not None:
                raise InputError(f"{key} does not go with {given[0]}, but with {', '.join(goes_with)}")
        if self.share and self.share * limits.MAX_LINK_SLOWDOWN < 1:
            raise InputError(
                f"share must be 0, or {1 / limits.MAX_LINK_SLOWDOWN:g} or more, not {self.share:g}"
            )
        if self.slowdown is not None and self.slowdown < 1:
            raise InputError(
                f"slowdown is a factor of 1 or more, such as 1.3 for 30% longer, not {self.slowdown:g}"
            )
        if self.until_s is not None and self.until_s <= self.from_s:
            raise InputError(f"until_s must be later than from_s, which is {format_time(self.from_s)}")
        return self

    @classmethod
    def swept(cls, given: Mapping[str, Any]) -> dict[str, list[Any]]:
        links = given.get("link")
        is_several = isinstance(links, list) and bool(links) and all(isinstance(each, list) for each in links)
        return super().swept(given) | ({"link": listed(links)} if is_several else {})

    @property
    def hits_links(self) -> bool:
        return self.share is not None

    @property
    def is_timed(self) -> bool:
        return bool(self.from_s) or self.until_s is not None

    @property
    def is_drawn(self) -> bool:
        return self.jitter is not None or any(key.startswith("random_") for key in self.given())

    def holds_at(self, time_s: float) -> bool:
        return self.from_s <= time_s and (self.until_s is None or time_s < self.until_s)

    def given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def label(self) -> str:
        """As the command line takes it."""
        return " ".join(f"{key}={_text(value)}" for key, value in self.given().items())


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def label_of(faults: tuple[Fault, ...]) -> str:
    return "; ".join(fault.label() for fault in faults) or NO_FAULTS


def read_faults(given: Any) -> tuple[Fault, ...]:
    """From a list of mappings or labels. One of them will do, and so will what `label_of` gives."""
    entries = [] if given is None else [given] if isinstance(given, Fault | str) else listed(given)
    faults = [fault for entry in entries for fault in _labels_in(entry)]
    limits.check_limit("faults", len(faults), limits.MAX_FAULTS)
    return tuple(_read(fault, f"faults[{number}]") for number, fault in enumerate(faults))


def _labels_in(entry: Any) -> list[Any]:
    if not isinstance(entry, str):
        return [entry]
    return [each for each in entry.split(";") if each.strip().lower() not in ("", NO_FAULTS)]


def _read(fault: Any, place: str) -> Fault:
    if isinstance(fault, Fault):
        return fault
    if isinstance(fault, str) and "=" in fault:
        return Fault.from_label(fault.strip())
    with located(place):
        if not isinstance(fault, Mapping):
            raise InputError(
                f"expected a fault, such as {{'rank': 3, 'slowdown': 1.3}} or rank=3 slowdown=1.3, not {fault!r:.60}"
            )
        return Fault(**{str(key): value for key, value in fault.items()})
