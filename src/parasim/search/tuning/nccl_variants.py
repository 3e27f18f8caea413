"""The algorithms, protocols and channel counts among which NCCL lets a tuner choose."""

from parasim import limits
from parasim.collectives.labels import config_entry, parse_label
from parasim.collectives.libraries.nccl.algorithm import TUNED_OPCODES
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import NCCL, SIMPLE, Method, Options
from parasim.collectives.libraries.nccl.tuning import methods
from parasim.collectives.registry import choose
from parasim.errors import InputError

_DIVISORS = (1, 4, 16)  # of the channels that a communicator has. A tuner cannot add any


def options_of(label: str) -> Options:
    return Options(**choose(config_entry(label, None)).options)


def nccl_variants(label: str, opcode: str, layout: Layout) -> list[str]:
    """For a label of `nccl`, one for each value of the options that it leaves open. Any other stays."""
    if parse_label(label)[0] != NCCL or opcode not in TUNED_OPCODES:
        return [label]
    options = options_of(label)
    try:
        widest = methods(layout, opcode, limits.MAX_BYTES, options)
    except InputError:  # planning tells why it is no candidate
        return [label]
    return [
        method._replace(channels=channels).label(options)
        for method in widest
        for channels in ([options.channels] if options.channels else _channel_counts(method))
    ]


def _channel_counts(method: Method) -> list[int]:
    """The earlier wins a tie. Small messages leave channels unused, and large ones should keep them all."""
    return sorted({max(method.channels // each, 1) for each in _DIVISORS}, reverse=method.proto == SIMPLE)
