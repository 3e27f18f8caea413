"""How long a rank stood idle in each of its instructions. The run time keeps these totals only on request."""

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.engines.jit.compiling import Records, inlined, records
from parasim.translation.program import Program


class Waits(NamedTuple):
    """By node. An instruction's idle time is the sum over its ENTER and EXIT.

    A RECV has the time for which it waited while its message was on its way.
    """

    program: Program
    units: IntArray
    units_per_second: float
    stand_in: IntArray  # for each rank of the result, the rank of the program that ran for it

    def seconds(self, nodes: IntArray, group: IntArray, groups: int) -> FloatArray:
        """The sum over each group of these nodes."""
        totals = np.zeros(groups, np.int64)
        np.add.at(totals, group, self.units[nodes])  # in whole numbers, as they may have wrapped round
        return totals / self.units_per_second


def new_waits(nodes: int) -> Records:
    return records(nodes, total=np.int64, since=np.int64, on_the_way=np.int64)


@inlined
def idle_so_far(rank: Records, now: int) -> int:
    return (rank.busy_since if rank.busy_cores else now) - rank.busy - rank.stalled


@inlined
def note_departure(receive: Records, now: int) -> None:
    if not receive.on_the_way:
        receive.since = now
    receive.on_the_way += 1


@inlined
def note_arrival(receive: Records, is_awaited: bool, now: int) -> None:
    receive.on_the_way -= 1
    if is_awaited:
        receive.total += now - receive.since
