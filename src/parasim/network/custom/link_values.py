"""The speed, latency and count of a link, as people write them."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from parasim.errors import InputError, warn
from parasim.tables import MAY_BE_THOUSANDS

_QUANTITIES = {
    **dict.fromkeys(("speed", "bandwidth", "bw", "capacity", "rate"), "speed"),
    **dict.fromkeys(("latency", "delay"), "latency"),
    **dict.fromkeys(("count", "links"), "count"),
}
_SPELT_OUT = ("speed", "bandwidth", "capacity", "latency", "delay")
_KEY = re.compile(rf"(?:link[ _-]?)?({'|'.join(_QUANTITIES)})(?:[ _(\[-]+(?:in[ _])?([^)\]]*)[)\]]?)?", re.I)
_AMOUNT = re.compile(r"([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,3})?\s*(.*)", re.I)
_RATE = re.compile(r"([kmgt]i?|)(bit|byte|b)s?(/s|ps|_s)", re.I)
_PREFIXES = {
    "": 1,
    "k": 1e3,
    "m": 1e6,
    "g": 1e9,
    "t": 1e12,
    "ki": 2**10,
    "mi": 2**20,
    "gi": 2**30,
    "ti": 2**40,
}
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "ps": 1e-12}
_FASTEST_WITHOUT_UNIT = 8  # a bare 25 or 400 is far more likely to mean Gb/s
_MOST_PARALLEL = 64


class Amount(NamedTuple):
    number: float
    is_physical: bool  # in bits a second or in seconds, not in the system's links or cycles


class LinkValues(NamedTuple):
    speed: Amount | None = None
    latency: Amount | None = None
    parallel: int = 1

    def as_settings(self) -> dict[str, Any]:
        """Attributes that `link_values` reads back as they are."""
        amounts = {("speed", "bit/s"): self.speed, ("latency", "s"): self.latency}
        settings = {
            key: f"{amount.number!r} {unit}" if amount.is_physical else amount.number
            for (key, unit), amount in amounts.items()
            if amount
        }
        return settings | ({"count": self.parallel} if self.parallel > 1 else {})


def quantity_of(key: object) -> tuple[str, str] | None:
    """What an attribute's name stands for, and the unit that it names: `Latency (ns)` is ("latency", "ns")."""
    text = str(key).strip()
    if match := _KEY.fullmatch(text):
        return _QUANTITIES[match[1].lower()], (match[2] or "").strip()
    return ("speed", text) if _RATE.fullmatch(text) else None


def link_values(attributes: Mapping[Any, Any]) -> LinkValues:
    """From a link's attributes. Those that are of no concern here, such as a colour, are passed over."""
    texts: dict[str, str] = {}
    for key, value in attributes.items():
        text = "" if value is None else str(value).strip()
        if str(key).strip().lower() == "weight" and text not in ("", "1", "1.0"):
            raise InputError(f"the weight {text[:40]} could be a speed, a latency or a count: name it so")
        if text and (named := quantity_of(key)):
            if named[0] in texts:
                raise InputError(f"{key!r} gives the link's {named[0]} a second time")
            texts[named[0]] = f"{text} {named[1]}".strip() if text[-1] in "0123456789." else text
    return LinkValues(
        _speed(texts["speed"]) if "speed" in texts else None,
        _latency(texts["latency"]) if "latency" in texts else None,
        _count(texts.get("count", "1")),
    )


def warn_of_near_misses(keys: Iterable[object]) -> None:
    """Other programs' attributes are passed over, and a misspelt one must not go unseen among them."""
    for key in sorted(set(map(str, keys))):
        start = re.sub(r"^link[ _-]?", "", key.lower())
        is_near = any(
            difflib.get_close_matches(name, [start[: len(name)]], cutoff=0.8) for name in _SPELT_OUT
        )
        if is_near and not quantity_of(key):
            warn(
                f"the links' attribute {key[:40]!r} is not used. Names such as speed_gbps and latency_ns are"
            )


def _amount(what: str, text: str) -> tuple[float, str]:
    match = _AMOUNT.fullmatch(text)
    if match and "," in match[1] and MAY_BE_THOUSANDS.fullmatch(match[1]):
        raise InputError(f"the {what} {text[:40]!r} may hold a decimal comma or thousands: write it without")
    number = float(match[1].replace(",", ".") + (match[2] or "")) if match else math.nan
    if not match or not number < 1e30:
        raise InputError(f"the {what} {text[:40]!r} is not a number, 0 or more")
    return number, match[3]


def _speed(text: str) -> Amount:
    number, unit = _amount("speed", text)
    if not number:
        raise InputError("a link's speed must be more than 0")
    if not unit and number <= _FASTEST_WITHOUT_UNIT:
        return Amount(number, is_physical=False)
    match = _RATE.fullmatch(unit)
    if not match or (match[2] == "B" and match[3].isupper()):  # GB/S: bits or bytes?
        raise InputError(
            f"the speed {text[:40]!r} needs a unit, as in 400 Gb/s or 50 GB/s. Without one it is a multiple of "
            f"the system's link speed, {_FASTEST_WITHOUT_UNIT} at most"
        )
    bits = 8 if match[2] == "B" or match[2].lower() == "byte" else 1
    return Amount(number * bits * _PREFIXES[match[1].lower()], is_physical=True)


def _latency(text: str) -> Amount:
    number, unit = _amount("latency", text)
    if unit.lower() in _SECONDS:
        return Amount(number * _SECONDS[unit.lower()], is_physical=True)
    if unit.lower() not in ("", "cycle", "cycles") or number < 1 or not number.is_integer():
        raise InputError(
            f"the latency {text[:40]!r} must be a whole number of cycles, 1 or more, or a time such as 50 ns"
        )
    return Amount(int(number), is_physical=False)


def _count(text: str) -> int:
    number, unit = _amount("count", text)
    if unit or not number.is_integer() or not 1 <= number <= _MOST_PARALLEL:
        raise InputError(f"the count {text[:40]!r} must be a whole number from 1 to {_MOST_PARALLEL}")
    return int(number)
