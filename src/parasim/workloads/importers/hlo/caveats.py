"""What an import had to assume, gathered into one warning for each kind."""

from collections import defaultdict

from parasim.errors import warn
from parasim.io.wording import abridged
from parasim.workloads.importers.hlo.costs import ELEMENTWISE
from parasim.workloads.importers.hlo.custom_calls import PARTITIONER_MARKS
from parasim.workloads.importers.hlo.module import Module

_MOST_LISTED = 20

UNKNOWN_WORK = (
    "the arithmetic of these is not known, so only their memory traffic is charged: {}. "
    "Give each a time with --op-seconds NAME=SECONDS (in Python, op_seconds={{NAME: SECONDS}})"
)
UNKNOWN_TRIPS = (
    "the trip counts of these loops depend on data or are too high to find, so each runs once: {}. "
    "Give them with --trip-count NAME=N (in Python, trip_counts={{NAME: N}})"
)
UNKNOWN_BRANCHES = (
    "the branches of these conditionals are taken to be equally likely, and all ranks take the same: {}. "
    "Give the probabilities with "
    "--branch-probabilities NAME=P,Q (in Python, branch_probabilities={{NAME: [P, Q]}})"
)
OVERRULED_BRANCHES = (
    "the branches of these conditionals follow from the rank, but with the probabilities given all ranks take "
    "the same: {}. Leave those out to give each rank its own"
)
ACROSS_BRANCHES = (
    "a transfer starts or ends in a branch of these conditionals, and its other end is outside that branch: {}. "
    "The branch is drawn, so a transfer is awaited at the conditional's end, and a message may never come. "
    "Choose one with --branch-probabilities NAME=1,0"
)
SCALED_IDS = (
    "these depend on partition-id or replica-id, which count on to the ranks asked for, while the module's "
    "constants stay those of its own devices: {}. Compile it for that many devices"
)
UNKNOWN_STARTS = "the transfers that these end cannot be traced to their start, so they wait for nothing: {}"
UNKNOWN_ROOTS = "the roots of these are not known before the run, so each is its group's first member: {}"
HIDDEN_TRANSFERS = "these communicate inside, but count as computation, so that traffic is not simulated: {}"
SKIPPED_ITERATIONS = (
    "some versions of XLA skip these in the iterations outside their _xla_send_recv_validation, "
    "but they are simulated in all: {}"
)
UNKNOWN_PEERS = (
    "these name no source and destination, so they send nothing: {}. "
    "Give each a time with --op-seconds NAME=SECONDS (in Python, op_seconds={{NAME: SECONDS}})"
)
ACROSS_SLICES = "these go through the host to other TPU slices, and that traffic is not simulated: {}"
RAGGED = "the sizes of these depend on data, so each sends its whole input, in equal parts: {}"


class Caveats:
    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, wording: str, name: str) -> None:
        self._names[wording][name] = None

    def warn(self, source: object) -> None:
        for wording, names in self._names.items():
            separator = "; " if any(", " in name for name in names) else ", "
            warn(f"{source}: {wording.format(abridged(list(names), _MOST_LISTED, separator))}")


def warn_if_cut_short(source: object, module: Module) -> None:
    called = {callee for op in module.ops() for callee in op.callees}
    if not module.is_entry_marked and (unused := len(module.computations) - len(called) - 1):
        warn(
            f"{source}: no computation is marked ENTRY, so the last, {module.entry.name}, is taken as the "
            f"program, and {unused} that nothing calls are left out. Is the file cut short?"
        )


def warn_if_unfinished(source: object, module: Module) -> None:
    """Warn of a dump from before the compiler's passes that decide communication and memory traffic."""
    if module.attributes.get("is_scheduled") == "true":
        return
    ops = list(module.ops())
    is_sharded = any("devices=[" in op.attributes.get("sharding", "") for op in ops)
    is_partitioned = "spmd" in module.entry.name
    if (is_sharded and not is_partitioned) or any(op.target.startswith(PARTITIONER_MARKS) for op in ops):
        warn(
            f"{source}: this module is from before partitioning: its shapes are those of the whole job, "
            "and the collectives that the compiler would add are missing. Import the dump after optimisations"
        )
    elif not any(op.opcode == "fusion" for op in ops) and any(
        op.opcode in ELEMENTWISE and operand.opcode in ELEMENTWISE and op.shape.elements > 1
        for op in ops
        for operand in op.operands
    ):
        warn(
            f"{source}: this module is from before fusion, so every op pays for its own memory traffic and "
            "compute time comes out too high. Import the dump after optimisations if you have it"
        )
