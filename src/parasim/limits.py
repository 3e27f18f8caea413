"""The largest inputs that ParaSim takes. Beyond them it refuses at once, before memory runs out."""

from typing import Any

from parasim.errors import InputError

MAX_RANKS = 65_536
MAX_ROUTERS = 131_072
MAX_LINKS = 4_000_000  # one-way, between routers
MAX_PORTS = 64  # of a rank
MAX_SWITCH_PORTS = 1_024  # in a cluster
MAX_GPUS_PER_DOMAIN = 1_024
MAX_PARALLEL_LINKS = 64  # in one entry of a list of links, or along one dimension
MAX_GLOBAL_LINKS = 1024  # between two groups of a dragonfly
MAX_LINK_SPEEDUP = 64  # how many times as fast as the system's a link may be
MAX_LINK_SLOWDOWN = 1_000_000
MAX_DIMENSIONS = 16  # of a torus, a mesh or a HyperX
MAX_VCS = 64  # of a protocol class
MAX_PIPELINE_VCS = 62  # of all classes of a pipelined router: they are the bits of a mask
MAX_QUEUE_PAIRS = 128  # of one message
MAX_LATENCY_CYCLES = 10**9
MAX_ROUTING_ENTRIES = 300_000_000  # in the tables of a custom topology or a dragonfly
MAX_VALUES = 1_000_000  # in a config or in settings, where a few lines can stand for billions
MAX_JOBS = 64  # on one network: each also runs alone
MAX_POINTS = 1_000_000  # of a study
MAX_FAULTS = 1_000  # in the list of one run
MAX_PANELS = 16  # of a plot: no more can be read on a page
MAX_NESTING = 40  # translation adds two levels, and protobuf reads at most 50
MAX_INSTRUCTIONS = 20_000_000  # in one graph
MAX_TRANSFERS = 4_000_000  # in a list of bare messages
MAX_UNROLLED_OPS = 2_000_000  # of an HLO module, in the loops that are followed an iteration at a time
MAX_PROGRAM_NODES = 120_000_000  # over all ranks, after translation; about 200 bytes each
MAX_MESSAGES = MAX_PROGRAM_NODES // 2  # of one collective
MAX_PAIR_SIZES = 2**24  # of an all-to-all with a size for each pair: 4,096 members
MAX_ROUTED_FLOWS = 2**28  # of an exchange that is hashed or adaptive, so routed pair by pair: 16,384 members
MAX_EXECUTIONS = 100_000_000_000  # program nodes times their loop counts
MAX_FLITS = 200_000_000_000  # in one run of the flit engine: some hours
MAX_MESSAGE_FLITS = 2**32  # the flit engine cannot be interrupted while it spreads a message over the ports
MAX_BLAST_FLITS = 2**20  # of one message of synthetic traffic
MAX_BLAST_CYCLES = 10**9  # of its warm-up, and of its measurement
MAX_BLAST_MESSAGES = 2**23  # of synthetic traffic, queued or under way at once: about 250 bytes each
MAX_BYTES = 2**53  # of one message: whole numbers stay exact as floats
MAX_TIME_UNITS = 2**62
MAX_DELAY_CYCLES = 2**23  # of one hop, on the flit engine's general kernel
MAX_QUEUED_PACKETS = 2**26  # in all queues at once, on its pipeline kernel: 24 bytes each
MAX_SUPERSIM_BYTES = 2**32 - 1  # of one message
MAX_CHUNKS = 65_536  # of a pipelined vector: each costs steps of its own
MAX_SYNTHESISED_MEMBERS = 512  # of one group
MAX_CHECKED_PIECES = 20_000_000  # held by all positions, or carried by one step
MAX_EXPLAINED_EXECUTIONS = 30_000_000  # about 200 bytes each
MAX_ALGORITHM_COMBINATIONS = 10_000  # in one entry of a study's algorithms
MAX_WINDOW = 1_000_000  # positions of a convolution's window along one dimension
MAX_LAYERS = 10_000
MAX_MODEL_SIZE = 10**9  # any other size of a model
MAX_REPLICA_STEPS = 20_000_000  # in an epoch
MAX_SAMPLES_TIMES_FILES = 2**62


def check_limit(what: str, amount: float, limit: int, at_least: bool = False) -> None:
    """`at_least` says that the count is not complete."""
    if amount > limit:
        shown = f"{amount:,.0f}" if amount < 10**30 else "1e30 or more"
        raise InputError(f"{'at least ' * at_least}{shown} {what} are more than ParaSim's limit of {limit:,}")


NESTED = (dict, list)


def multiplied_out(what: str, document: Any) -> Any:
    """A copy of dicts and lists that holds each shared part anew. They are counted before any is copied."""
    counts: dict[int, int] = {}

    def count(value: Any) -> int:
        if id(value) not in counts:
            parts = value.values() if isinstance(value, dict) else value
            counts[id(value)] = 1 + sum([count(part) if isinstance(part, NESTED) else 1 for part in parts])
        return counts[id(value)]

    def copy(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: copy(part) if isinstance(part, NESTED) else part for key, part in value.items()}
        return [copy(part) if isinstance(part, NESTED) else part for part in value]

    if not isinstance(document, NESTED):
        return document
    check_limit(what, count(document), MAX_VALUES)
    return copy(document)
