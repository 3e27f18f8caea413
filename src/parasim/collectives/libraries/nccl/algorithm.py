"""The algorithm `nccl`."""

from parasim.collectives.libraries.nccl import sends, tuning
from parasim.collectives.libraries.nccl.costs import protocol_of
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import (
    AUTO,
    NCCL,
    NVLS,
    PAT,
    RING,
    Algo,
    Channels,
    Method,
    Options,
    Proto,
)
from parasim.collectives.libraries.nccl.pat import pat
from parasim.collectives.libraries.nccl.rings import rings
from parasim.collectives.libraries.nccl.send_costs import pool_of, protocol_of_sends
from parasim.collectives.libraries.nccl.trees import chains, trees
from parasim.collectives.parts import block
from parasim.collectives.schedule import Schedule
from parasim.errors import warn

TUNED_OPCODES = ("all-reduce", "reduce-scatter", "all-gather", "broadcast", "reduce")
OPCODES = (*TUNED_OPCODES, *sends.OPCODES, "barrier")


def nccl(
    schedule: Schedule,
    algo: Algo = AUTO,
    proto: Proto = AUTO,
    channels: Channels = None,
    nvls: bool = True,
    pxn: bool = True,
    sharp: bool = False,
) -> None:
    layout, options = Layout(schedule.system), Options(algo, proto, channels, nvls, pxn, sharp)
    if schedule.opcode in sends.OPCODES:
        _of_sends(schedule, layout, options)
        return
    if layout.nics < layout.most_nics:
        warn(
            f"a group of {layout.ranks:,} ranks has {layout.most_nics} NICs on one node but {layout.nics} on another. "
            f"NCCL lays the same channels through all nodes, so each uses only {layout.nics}. "
            "Equally many ranks on each node may be much faster"
        )
    opcode = tuning.ALL_REDUCE if schedule.opcode == "barrier" else schedule.opcode
    method = tuning.choose(layout, opcode, schedule.size, options)
    _write(schedule, layout, opcode, method, pxn)
    schedule.protocol, schedule.chosen = protocol_of(schedule, layout, opcode, method), method.label(options)


def _write(schedule: Schedule, layout: Layout, opcode: str, method: Method, pxn: bool) -> None:
    me, n = schedule.positions, schedule.n
    if opcode in tuning.ROOTED:
        chains(schedule, layout, method)
    elif method.algo == RING:
        rings(schedule, layout, opcode, method.channels, pxn)
    elif method.algo == PAT:
        pat(schedule)
    elif method.algo == NVLS and opcode != tuning.ALL_REDUCE:
        reduce = opcode == "reduce-scatter"
        schedule.exchange(me, block(me, n), "target" if reduce else "source", reduce=reduce)
    else:
        trees(schedule, layout, method)


def _of_sends(schedule: Schedule, layout: Layout, options: Options) -> None:
    """As in NCCL, `algo` and `proto` have no say."""
    sends.sends(schedule, layout, options.pxn)
    pool, pairs = pool_of(layout, options.channels), schedule.pair_bytes
    size = schedule.size / schedule.n if pairs is None else float(pairs.mean())
    schedule.protocol = protocol_of_sends(layout, size, pool)
    schedule.chosen = f"{NCCL} channels={pool}" + " pxn=false" * (not options.pxn)
