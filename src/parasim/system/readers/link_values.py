"""The speed, latency and count of a link, as people write them."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from parasim import limits
from parasim.errors import InputError, warn
from parasim.io.tables import MAY_BE_THOUSANDS
from parasim.io.units import is_rate_unit, parse_rate, parse_time, split_quantity

_QUANTITIES = {
    **dict.fromkeys(("speed", "bandwidth", "bw", "capacity", "rate"), "speed"),
    **dict.fromkeys(("latency", "delay"), "latency"),
    **dict.fromkeys(("count", "links"), "count"),
}
_SPELT_OUT = ("speed", "bandwidth", "capacity", "latency", "delay")
_KEY = re.compile(rf"(?:link[ _-]?)?({'|'.join(_QUANTITIES)})(?:[ _(\[-]+(?:in[ _])?([^)\]]*)[)\]]?)?", re.I)
_UNIT_KEY = re.compile(rf"(?:link[ _-]?)?({'|'.join(_QUANTITIES)})[ _-]?units?", re.I)
_DECIMAL_COMMA = re.compile(r"[0-9]*,[0-9]+|[0-9]+,")
# The Internet Topology Zoo writes 10 Gb/s as LinkSpeed 10, LinkSpeedUnits G and, mostly, LinkSpeedRaw 1e10.
_ZOO_SPEED, _ZOO_BITS_PER_S = "LinkSpeed", "LinkSpeedRaw"
_FASTEST_WITHOUT_UNIT = 8  # a bare 25 or 400 is far more likely to mean Gb/s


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
    if not unit_key_of(text) and (match := _KEY.fullmatch(text)):
        return _QUANTITIES[match[1].lower()], (match[2] or "").strip()
    return ("speed", text) if is_rate_unit(text) else None


def unit_key_of(key: object) -> str | None:
    """The quantity whose unit an attribute such as `LinkSpeedUnits` or `delay_unit` holds."""
    match = _UNIT_KEY.fullmatch(str(key).strip())
    return _QUANTITIES[match[1].lower()] if match else None


def is_link_attribute(key: object) -> bool:
    return bool(quantity_of(key) or unit_key_of(key) or key == _ZOO_BITS_PER_S)


def link_values(attributes: Mapping[Any, Any]) -> LinkValues:
    """From a link's attributes. Those that are of no concern here, such as a colour, are passed over."""
    given = {
        key: text for key, value in attributes.items() if value is not None and (text := str(value).strip())
    }
    units = {quantity: text for key, text in given.items() if (quantity := unit_key_of(key))}
    if _ZOO_BITS_PER_S in given and "speed" not in units and given.get(_ZOO_SPEED, " ")[-1].isdigit():
        del given[_ZOO_SPEED]  # without its unit it says nothing
    texts: dict[str, str] = {}
    for key, text in given.items():
        if str(key).strip().lower() == "weight" and text not in ("1", "1.0"):
            raise InputError(f"the weight {text[:40]} could be a speed, a latency or a count: name it so")
        if named := quantity_of(key):
            quantity, unit = named
            if quantity in texts:
                raise InputError(f"{key!r} gives the link's {quantity} a second time")
            texts[quantity] = _with_unit(_with_decimal_point(quantity, text), unit or units.get(quantity, ""))
    speed = _speed(texts["speed"]) if "speed" in texts else None
    if _ZOO_BITS_PER_S in given:
        raw = _speed(_with_unit(given[_ZOO_BITS_PER_S], "bit/s"))
        if speed and speed != raw:
            warn(f"the links' attribute {_ZOO_BITS_PER_S!r} is not used where a link has another speed")
        speed = speed or raw
    latency = _latency(texts["latency"]) if "latency" in texts else None
    return LinkValues(speed, latency, _count(texts.get("count", "1")))


def warn_of_near_misses(keys: Iterable[object]) -> None:
    """Other programs' attributes are passed over, and a misspelt one must not go unseen among them."""
    for key in sorted(set(map(str, keys))):
        start = re.sub(r"^link[ _-]?", "", key.lower())
        is_near = any(
            difflib.get_close_matches(name, [start[: len(name)]], cutoff=0.8) for name in _SPELT_OUT
        )
        if is_near and not is_link_attribute(key):
            warn(
                f"the links' attribute {key[:40]!r} is not used. Names such as speed_gbps and latency_ns are"
            )


def _with_decimal_point(what: str, text: str) -> str:
    if not (match := _DECIMAL_COMMA.match(text)):
        return text
    if MAY_BE_THOUSANDS.fullmatch(match[0]):
        raise InputError(f"the {what} {text[:40]!r} may hold a decimal comma or thousands: write it without")
    return text.replace(",", ".", 1)


def _with_unit(text: str, unit: str) -> str:
    """A value's own unit comes before that of its column."""
    if text[-1].isdigit() or text[-1] == ".":
        return f"{text} {unit}".strip()
    if text[-1] in "kKmMgGtT" and re.search(r"B(?!PS|IT)|(?i:byte)", unit) and "bit" not in text.lower():
        raise InputError(
            f"{text[:40]!r} stands for bits, but its unit is given as {unit}. Write the number alone"
        )
    return text


def _amount(what: str, text: str) -> tuple[float, str]:
    quantity = split_quantity(text)
    if not quantity or quantity[0] >= 10**30:
        raise InputError(f"the {what} {text[:40]!r} is not a number, 0 or more")
    return float(quantity[0]), quantity[1]


def _speed(text: str) -> Amount:
    number, unit = _amount("speed", text)
    if not number:
        raise InputError("a link's speed must be more than 0")
    if unit:
        return Amount(8 * parse_rate(text), is_physical=True)
    if number > _FASTEST_WITHOUT_UNIT:
        raise InputError(
            f"the speed {text[:40]!r} needs a unit, as in 400 Gb/s or 50 GB/s. Without one it is a multiple of "
            f"the system's link speed, {_FASTEST_WITHOUT_UNIT} at most"
        )
    return Amount(number, is_physical=False)


def _latency(text: str) -> Amount:
    number, unit = _amount("latency", text)
    if unit.lower() not in ("", "cycle", "cycles"):
        parse_time(text)  # refuses any other unit
        # The last bit decides how a time halfway between two cycles is rounded, and results depend on it.
        return Amount(number * parse_time(f"1 {unit}"), is_physical=True)
    if number < 1 or not number.is_integer():
        raise InputError(
            f"the latency {text[:40]!r} must be a whole number of cycles, 1 or more, or a time such as 50 ns"
        )
    return Amount(int(number), is_physical=False)


def _count(text: str) -> int:
    number, unit = _amount("count", text)
    if unit or not number.is_integer() or not 1 <= number <= limits.MAX_PARALLEL_LINKS:
        raise InputError(
            f"the count {text[:40]!r} must be a whole number from 1 to {limits.MAX_PARALLEL_LINKS}"
        )
    return int(number)
