"""From the settings of `blast` applications."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from parasim import limits
from parasim.arrays import FloatArray
from parasim.errors import InputError, located
from parasim.io.files import decode_text, read_bytes
from parasim.io.rank_patterns import named_file
from parasim.system.supersim.settings import Reader, ranks_per_router
from parasim.system.system import System
from parasim.workloads.blast import patterns
from parasim.workloads.blast.model import Blast, Responses, Sizes, WarmUp

PATTERNS = (
    *("uniform_random", "bit_complement", "loopback", "random_exchange"),
    *("tornado", "group_attack", "matrix"),
)
SIZES = ("single", "random", "probability")
_LEAST_RATE = 1e-6


def packet_size(settings: Reader, number: int) -> int:
    return settings.integer(f"/workload/applications/{number}/blast_terminal/max_packet_size")


def read_blast(settings: Reader, number: int, system: System, folder: Path) -> Blast:
    application = settings.under(f"/workload/applications/{number}")
    terminal = application.under("/blast_terminal")
    rates, sizes = _rates(terminal, system.ranks, folder), terminal.under("/message_size_distribution")
    transaction_size = terminal.integer("/transaction_size", most=limits.MAX_BLAST_MESSAGES)
    responses = None
    if terminal.flag("/enable_responses"):
        if settings.get("/metadata_handler/type", None) == "creation_timestamp":
            settings.modelled("/metadata_handler/algorithm", ["message"])  # a response has its own age here
        has_own_sizes = any(key.startswith("dependent_") for key in sizes.get(""))
        responses = Responses(
            _sizes(sizes, "/dependent_" if has_own_sizes else "/"),
            terminal.integer("/request_processing_latency", least=0),
            _protocol_class(terminal, "/response_protocol_class"),
        )
    blast = Blast(
        rates=rates,
        pattern=_pattern(terminal.under("/traffic_pattern"), rates, folder),
        sizes=_sizes(sizes, "/"),
        transaction_size=transaction_size,
        draws_each_request=transaction_size > 1 and terminal.flag("/multi_destination_transactions"),
        protocol_class=_protocol_class(terminal, "/request_protocol_class"),
        responses=responses,
        warm_up=_warm_up(application, terminal),
        number=number,
    )
    own, shared = packet_size(settings, number), system.end_point.packet_flits
    if min(own, blast.most_flits) != min(shared, blast.most_flits):
        terminal.refuse("/max_packet_size", f"one size of packet for all applications, here {shared}")
    return blast


def _protocol_class(terminal: Reader, pointer: str) -> int:
    return terminal.integer(pointer, least=0, most=limits.MAX_VCS)


def _share(settings: Reader, pointer: str) -> float:
    if (share := settings.number(pointer)) > 1:
        raise settings.error(pointer, "must be from 0 to 1")
    return share


def _rates(terminal: Reader, terminals: int, folder: Path) -> FloatArray:
    rates = np.full(terminals, _share(terminal, "/request_injection_rate"))
    if terminal.get("/relative_injection", None) is not None:
        rates *= _table(terminal, "/relative_injection", folder, terminals, 1)[:, 0]
    if not rates.any() or rates[rates > 0].min() < _LEAST_RATE or rates.max() > 1:
        raise terminal.error(
            "/request_injection_rate",
            f"gives rates from {rates.min():g} to {rates.max():g}. Each terminal's must be 0 or from "
            f"{_LEAST_RATE:g} to 1, and some terminal must send",
        )
    return rates


def _warm_up(application: Reader, terminal: Reader) -> WarmUp:
    logs = application.flag("/log_during_saturation") and not application.flag("/kill_on_saturation")
    return WarmUp(
        threshold=_share(application, "/warmup_threshold"),
        interval=terminal.integer("/warmup_interval", least=0),
        window=terminal.integer("/warmup_window", least=5),
        attempts=terminal.integer("/warmup_attempts"),
        num_transactions=terminal.integer("/num_transactions", least=0, most=2**32),
        max_saturation_cycles=application.integer("/max_saturation_cycles", least=0) if logs else None,
    )


def _sizes(sizes: Reader, prefix: str) -> Sizes:
    kind, most = sizes.modelled("/type", SIZES), limits.MAX_BLAST_FLITS
    if kind == "single":
        return Sizes(np.array([sizes.integer(f"{prefix}message_size", most=most)]))
    if kind == "random":
        least = sizes.integer(f"{prefix}min_message_size", most=most)
        return Sizes(np.arange(least, sizes.integer(f"{prefix}max_message_size", least, most) + 1))
    pointer, count = f"{prefix}size_probabilities", len(sizes.integers(f"{prefix}message_sizes"))
    flits = np.array([sizes.integer(f"{prefix}message_sizes/{each}", most=most) for each in range(count)])
    weights = np.array([sizes.number(f"{pointer}/{each}") for each in range(count)])
    if len(sizes.get(pointer)) != count or not 0 < weights.sum() < np.inf:
        raise sizes.error(pointer, f"must be a weight for each of the {count} sizes, and not all 0")
    return Sizes(flits, weights / weights.sum())


def _pattern(pattern: Reader, rates: FloatArray, folder: Path) -> patterns.Pattern:
    kind, terminals = pattern.modelled("/type", PATTERNS), len(rates)
    if kind == "uniform_random":
        return patterns.uniform_random(terminals, pattern.flag("/send_to_self"))
    if kind == "tornado":
        widths, is_first_only = pattern.integers("/dimensions"), not pattern.get("/enabled_dimensions", None)
        enabled = [
            each == 0 if is_first_only else pattern.flag(f"/enabled_dimensions/{each}")
            for each in range(len(widths))
        ]
        return patterns.tornado(terminals, widths, ranks_per_router(pattern), enabled)
    if kind == "group_attack":
        if type(group_mode := pattern.get("/group_mode")) is not int:
            pattern.modelled("/group_mode", ["half", "opposite"])
        per_group = pattern.integer("/group_size") * pattern.integer("/concentration")
        destination_mode = pattern.modelled("/destination_mode", ["peer", "complement", "random"])
        return patterns.group_attack(terminals, per_group, group_mode, destination_mode)
    if kind == "matrix":
        weights = _table(pattern, "/file", folder, terminals, terminals)
        if len(lost := np.flatnonzero((rates > 0) & ~weights.any(axis=1))):
            raise pattern.error("/file", f"has only zeros for terminal {lost[0]}, which sends")
        return patterns.matrix(weights)
    plain: patterns.Pattern = getattr(patterns, kind)(terminals)
    return plain


def _table(settings: Reader, pointer: str, folder: Path, rows: int, columns: int) -> FloatArray:
    """A file of numbers with a line for each terminal, which may be compressed."""
    path = named_file(settings.path(pointer), folder)
    content = read_bytes(path)
    with located(path):
        try:
            text = decode_text(gzip.decompress(content) if path.suffix == ".gz" else content)
        except (OSError, EOFError, zlib.error):
            raise InputError("not a whole gzip file") from None
        lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(", \t")]
        # As in SuperSim, a list of factors may be longer than the network needs.
        if len(lines) < rows or (len(lines) > rows and columns > 1):
            raise InputError(f"{len(lines)} lines, but the network has {rows} terminals")
        return np.array([_numbers(line, number, columns) for number, line in lines[:rows]])


def _numbers(line: str, number: int, count: int) -> FloatArray:
    try:
        values = np.array(line.rstrip(", \t").split(","), float)
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not ((values >= 0) & (values < 1e100)).all():
        wanted = "one number" if count == 1 else f"{count} numbers between commas, each"
        raise InputError(f"line {number}: expected {wanted} of 0 or more, not {line[:40]!r}")
    return values
