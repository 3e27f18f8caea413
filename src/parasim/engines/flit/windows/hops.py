"""A flit's way into the next router: it is routed as it leaves, and waits in that router's inbox."""

from parasim.arrays import IntArray
from parasim.engines.fabric.routing import next_set
from parasim.engines.fabric.tables import Fabric
from parasim.engines.flit.windows.queues import MESSAGE_BITS
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide


@inlined
def options_at(fabric: Fabric, station: int, message: Records) -> tuple[int, int]:
    """Where the message's choices of a queue start in `fabric.options`, and how many there are."""
    options = next_set(fabric.routes, station, wide(message.router))
    options = select(options < 0, message.ejection_set, options)
    first = wide(fabric.set_start[unsigned(options)])
    return first, fabric.set_start[unsigned(options + 1)] - first


@inlined
def file_arrival(inbox: IntArray, counts: IntArray, cycle: int, queue: int, message: int) -> None:
    """`inbox` and `counts` are those of one router, which the flit may leave from `cycle` on."""
    row = unsigned(cycle & (len(counts) - 1))
    filed = counts[row]
    inbox[unsigned(filed), row] = wide(queue) << MESSAGE_BITS | message
    counts[row] = filed + 1
