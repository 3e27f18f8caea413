"""The largest inputs that ParaSim takes. Beyond them it refuses at once, before memory runs out."""

from typing import Any

from parasim.errors import InputError

MAX_RANKS = 65_536
MAX_ROUTERS = 8_192
MAX_LINKS = 4_000_000  # one-way, between routers
MAX_PORTS = 64  # of a rank
MAX_PARALLEL_LINKS = 64  # in one entry of a list of links, or along one dimension
MAX_DIMENSIONS = 16  # of a torus, a mesh or a HyperX
MAX_VCS = 64  # of a protocol class
MAX_LATENCY_CYCLES = 10**9
MAX_ROUTING_ENTRIES = 300_000_000  # in the tables of a custom topology
MAX_VALUES = 1_000_000  # in a config or in settings, where a few lines can stand for billions
MAX_POINTS = 1_000_000  # of a study
MAX_NESTING = 40  # translation adds two levels, and protobuf reads at most 50
MAX_INSTRUCTIONS = 20_000_000  # in one graph
MAX_PROGRAM_NODES = 120_000_000  # over all ranks, after translation; about 200 bytes each
MAX_EXECUTIONS = 100_000_000_000  # program nodes times their loop counts
MAX_FLITS = 200_000_000_000  # in one run of the flit engine: some hours
MAX_MESSAGE_FLITS = 2**32  # the flit engine cannot be interrupted while it spreads a message over the ports
MAX_BYTES = 2**53  # of one message: whole numbers stay exact as floats


def check_limit(what: str, amount: float, limit: int) -> None:
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 10**30 else "over 1e30"
        raise InputError(f"{shown} {what} are more than ParaSim's limit of {limit:,}")


def multiplied_out(what: str, document: Any) -> Any:
    """A copy of dicts and lists that holds each shared part anew. They are counted before any is copied."""
    counts: dict[int, int] = {}

    def count(value: Any) -> int:
        if not isinstance(value, dict | list):
            return 1
        if id(value) not in counts:
            counts[id(value)] = 1 + sum(map(count, value.values() if isinstance(value, dict) else value))
        return counts[id(value)]

    def copy(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: copy(inner) for key, inner in value.items()}
        return [copy(inner) for inner in value] if isinstance(value, list) else value

    check_limit(what, count(document), MAX_VALUES)
    return copy(document)
