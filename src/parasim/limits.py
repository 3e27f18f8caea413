"""The largest inputs that ParaSim takes. Beyond them it refuses at once, before memory runs out."""

from parasim.errors import InputError

MAX_RANKS = 65_536
MAX_ROUTERS = 8_192
MAX_LINKS = 4_000_000  # one-way, between routers
MAX_NESTING = 40  # translation adds two levels, and protobuf reads at most 50
MAX_INSTRUCTIONS = 20_000_000  # in one graph
MAX_PROGRAM_NODES = 120_000_000  # over all ranks, after translation; about 200 bytes each
MAX_EXECUTIONS = 100_000_000_000  # program nodes times their loop counts
MAX_FLITS = 200_000_000_000  # in one run of the flit engine: some hours
MAX_MESSAGE_FLITS = 2**32  # the flit engine cannot be interrupted while it spreads a message over the ports
MAX_BYTES = 2**53  # of one message: whole numbers stay exact as floats


def check_limit(what: str, amount: float, limit: int) -> None:
    if amount > limit:
        raise InputError(f"{amount:,.0f} {what} are more than ParaSim's limit of {limit:,}")
