"""SuperSim's settings: JSON with includes, references and overrides by pointer."""

import copy
import json
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from parasim import limits
from parasim.errors import InputError, located, unknown
from parasim.io.files import PathLike, check_path, read_json
from parasim.io.units import non_negative, parse_time, whole_number
from parasim.system.system import NotModelled

APPLICATION = "/workload/applications/0"
END_POINT = f"{APPLICATION}/graph_terminal"
CHANNEL_CYCLE, ROUTER_CYCLE = "/simulator/channel_cycle_time", "/simulator/router_cycle_time"
CLOCKS = (CHANNEL_CYCLE, ROUTER_CYCLE, "/simulator/interface_cycle_time", "/simulator/terminal_cycle_time")
ROUTING = "/protocol_classes/0/routing"  # under /network
CAVEAT = "parasim_caveat"  # a top-level key whose text is shown as a warning
LABEL_OPTIONS = "parasim_label_options"  # a top-level key that lists those which changed the network
OWN_DEFAULTS = {  # under /parasim
    "send_order": "supersim",
    "message_overhead_s": 0.0,
    "placement": "linear",
    "routing": "spray",
    "queue_pairs": 1,
    "background": "none",
}
_SHORT_NAMES = {"cores": f"{END_POINT}/cores"} | {key: f"/parasim/{key}" for key in OWN_DEFAULTS}
# SuperSim reads these where they are present, so an override may add them.
_OPTIONAL_KEYS = {
    *("file", "log_file", "graph_file", "channel_mode", "input_queue_min", "input_queue_max"),
    *("congestion_bias", "independent_bias", "non_minimal_weight_func", "credits_min", "credits_max"),
    *("channel_scalars", "global_scalar", "local_scalar", "minimal", "concentration", "topology_file"),
    *("phantom", "value_coeff", "length_coeff", "greater", "scheme", "vca_swa_wait", "short_cut"),
    *("smart_intermediate_node", "progressive_adaptive", "valiant_node", "intermediate_node", "non_minimal"),
    *("min_all_vc_sets", "decision_scheme", "bias_mode", "hop_count_mode", "adaptivity_type"),
    *("max_deroutes", "multi_deroute", "response_protocol_class", "request_processing_latency"),
    *("multi_destination_transactions", "relative_injection", "max_saturation_cycles", "enabled_dimensions"),
    *("dependent_message_size", "dependent_min_message_size", "dependent_max_message_size"),
    *("dependent_message_sizes", "dependent_size_probabilities"),
}
_OPTIONAL_POINTERS = ("/metadata_handler/algorithm", "/metadata_handler/delay")
_INCLUDE = re.compile(r"\$\$\((.*)\)\$\$")
_REFERENCE = re.compile(r"\$&\((.*)\)&\$")
_REQUIRED: Any = object()


def read_settings(path: PathLike) -> Any:
    """The file's JSON with its includes in place, each named relative to the file that holds it."""
    expanded_files: dict[Path, Any] = {}

    def expanded(value: Any, chain: tuple[Path, ...]) -> Any:
        if isinstance(value, dict):
            return {key: expanded(inner, chain) for key, inner in value.items()}
        if isinstance(value, list):
            return [expanded(inner, chain) for inner in value]
        if not isinstance(value, str) or not (match := _INCLUDE.fullmatch(value)):
            return value
        included = chain[-1].parent / match[1]
        with located(chain[-1]):
            check_path("an include", match[1])
        key = Path(os.path.realpath(included.parent), included.name)
        if key not in expanded_files:
            with located(chain[-1]):
                content = read_json(included)
                if any(included.samefile(outer) for outer in chain):
                    raise InputError(f"{included} includes itself")
            expanded_files[key] = expanded(content, (*chain, included))
        return expanded_files[key]

    try:
        document = expanded(read_json(path), (Path(path),))
        with located(path):
            return limits.multiplied_out("values, with its includes in place,", document)
    except RecursionError:
        raise InputError(f"{path}: the settings are nested too deeply") from None


def resolve(document: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with our own defaults added, then the overrides applied, then the references replaced."""
    if not isinstance(document, dict):
        raise InputError("SuperSim settings must be a JSON object, with keys such as 'network'")
    document = copy.deepcopy(_with_own_defaults(document)) if overrides else document
    for name, value in overrides.items():
        with located(f"override {name}"):
            _assign(document, _pointer_of(name), _as_json(value))
    settings = dict(_dereferenced(_with_own_defaults(document)))
    if isinstance(overhead := settings["parasim"]["message_overhead_s"], str):
        with located("/parasim/message_overhead_s"):
            settings["parasim"]["message_overhead_s"] = parse_time(overhead)
    return settings


def _with_own_defaults(document: dict[str, Any]) -> dict[str, Any]:
    own = document.get("parasim", {})
    if not isinstance(own, dict):
        raise InputError(f"/parasim must be a JSON object, with keys among {', '.join(OWN_DEFAULTS)}")
    if strays := own.keys() - OWN_DEFAULTS.keys():
        raise unknown("setting under /parasim", min(strays), OWN_DEFAULTS)
    return document | {"parasim": OWN_DEFAULTS | own}


def is_overridden(pointer: str, overrides: Iterable[str]) -> bool:
    """Whether one of these overrides sets the value at `pointer`, or something that holds it."""
    return any(f"{pointer}/".startswith(f"{_pointer_of(name)}/") for name in overrides)


def _pointer_of(name: object) -> str:
    if isinstance(name, str) and name.startswith("/"):
        return name
    if name not in _SHORT_NAMES:
        raise InputError(f"{unknown('setting', name, _SHORT_NAMES)}, or a JSON pointer that starts with /")
    return _SHORT_NAMES[str(name)]


def _as_json(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=_as_plain))
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise InputError(f"{value!r} is not a JSON value") from None


def _as_plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value.tolist()


@lru_cache(maxsize=256)
def _keys(pointer: str) -> tuple[str, ...]:
    return tuple(key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:])


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): inner for index, inner in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _assign(document: Any, pointer: str, value: Any) -> None:
    *path, last = _keys(pointer)
    holder, is_optional = document, last in _OPTIONAL_KEYS or pointer in _OPTIONAL_POINTERS
    for depth, key in enumerate([*path, last]):
        if not isinstance(holder, dict | list):
            raise InputError(f"/{'/'.join(path[:depth])} is {holder!r}, which has no {key!r} in it")
        may_add = depth == len(path) and isinstance(holder, dict) and is_optional
        if key not in _children(holder) and not may_add:
            raise unknown(f"key under /{'/'.join(path[:depth])}:", key, _children(holder))
        if depth < len(path):
            holder = _children(holder)[key]
    holder[int(last) if isinstance(holder, list) else last] = value


def _dereferenced(document: Any) -> Any:
    """A reference to a key that does not exist gives null, as in SuperSim."""
    targets: dict[str, Any] = {}
    resolved_parts: dict[int, Any] = {}

    def followed(value: Any) -> Any:
        seen = set()
        while isinstance(value, str) and (match := _REFERENCE.fullmatch(value)):
            pointer = match[1]
            if pointer in seen:
                raise InputError(f"the reference to {pointer} leads back to itself")
            if not pointer.startswith("/"):
                raise InputError(f"the reference to {pointer!r} must start with /")
            seen.add(pointer)
            if pointer not in targets:
                target = document
                for key in _keys(pointer):
                    target = _children(followed(target)).get(key)
                targets[pointer] = target
            value = targets[pointer]
        return value

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith("$&"):
            value = followed(value)
        if not isinstance(value, limits.NESTED):
            return value
        if id(value) not in resolved_parts:
            resolved_parts[id(value)] = (
                {key: resolved(inner) for key, inner in value.items()}
                if isinstance(value, dict)
                else [resolved(inner) for inner in value]
            )
        return resolved_parts[id(value)]

    try:
        return limits.multiplied_out("values, with the references replaced,", resolved(document))
    except RecursionError:
        raise InputError("a reference in the settings leads back to itself") from None


class Reader:
    """Checked values from resolved settings. Errors name the pointer."""

    def __init__(self, document: Any, prefix: str = "", refused: dict[str, str] | None = None) -> None:
        self._document, self._prefix, self._refused = document, prefix, refused

    @contextmanager
    def collecting(self, earlier: Mapping[str, str] | None = None) -> Iterator["Reader"]:
        """A reader that goes on past what is not modelled. The block then ends in one error that lists it all."""
        refused = dict(earlier or {})
        try:
            yield Reader(self._document, self._prefix, refused)
        except NotModelled as error:
            refused |= error.settings
        except InputError:
            if not refused:  # or else it may only follow from those
                raise
        if refused:
            raise NotModelled(refused)

    def under(self, pointer: str) -> "Reader":
        return Reader(self._document, self._prefix + pointer, self._refused)

    @property
    def root(self) -> "Reader":
        return Reader(self._document, "", self._refused)

    def get(self, pointer: str, default: Any = _REQUIRED) -> Any:
        value = self._document
        for key in _keys(self._prefix + pointer):
            value = (value if isinstance(value, dict) else _children(value)).get(key)
        if value is None and default is _REQUIRED:
            raise InputError(f"{self._prefix}{pointer} is missing")
        return default if value is None else value

    def integer(self, pointer: str, least: int = 1, most: int = 10**9) -> int:
        value = whole_number(self._prefix + pointer, self.get(pointer), least)
        if value > most:
            raise self.error(pointer, f"must be {most:,} or less")
        return value

    def integers(self, pointer: str, least: int = 1) -> tuple[int, ...]:
        values = self.get(pointer)
        if not isinstance(values, list) or not values:
            raise self.error(pointer, "must be a list of whole numbers")
        return tuple(self.integer(f"{pointer}/{index}", least) for index in range(len(values)))

    def number(self, pointer: str) -> float:
        return non_negative(self._prefix + pointer, self.get(pointer))

    def path(self, pointer: str) -> str:
        if not isinstance(name := self.get(pointer), str):
            raise self.error(pointer, "must be a path")
        check_path(self._prefix + pointer, name)
        return name

    def flag(self, pointer: str, default: Any = _REQUIRED) -> bool:
        value = self.get(pointer, default)
        if not isinstance(value, bool):
            raise self.error(pointer, "must be true or false")
        return value

    def modelled(self, pointer: str, allowed: Iterable[Any], default: Any = _REQUIRED) -> Any:
        """The value, which must be one that the embedded engines model. While collecting, the first stands in."""
        value, choices = self.get(pointer, default), list(allowed)
        if not any(value == each and isinstance(value, bool) == isinstance(each, bool) for each in choices):
            self.refuse(pointer, " or ".join(map(json.dumps, choices)))
            return choices[0]
        return value

    def refuse(self, pointer: str, supported: str) -> None:
        """Raises, unless the reader is collecting."""
        if self._refused is None:
            raise self.refusal(pointer, supported)
        self._refused[self._shown(pointer)] = supported

    def refusal(self, pointer: str, supported: str) -> NotModelled:
        return NotModelled({self._shown(pointer): supported})

    def error(self, pointer: str, complaint: str) -> InputError:
        return InputError(f"{self._shown(pointer)} {complaint}")

    def _shown(self, pointer: str) -> str:
        value = textwrap.shorten(json.dumps(self.get(pointer, None)), 100, placeholder=" ...")
        return f"{self._prefix}{pointer} = {value}"


def ranks_per_router(network: Reader) -> int:
    """SuperSim's `concentration` counts ports, not ranks."""
    ports = network.integer("/interface_ports", most=limits.MAX_PORTS)
    ranks, left_over = divmod(network.integer("/concentration"), ports)
    if left_over:
        raise network.error("/concentration", "must be a multiple of interface_ports")
    return ranks
