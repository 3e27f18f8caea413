"""Flits, the queues that hold them, and the lists of what has work to do.

A flit is the number of its packet and two flags. The flits of one VC follow each other packet by packet, so a
queue is a chain of packets. A packet can stretch over several queues; the one with its tail owns its `behind`.
"""

from parasim.arrays import IntArray
from parasim.engines.jit import slots
from parasim.engines.jit.compiling import Records, inlined, select, unsigned, wide

NONE = -1
NO_FLIT = 0  # packets are numbered from 1
HEAD, TAIL = 1, 2
FLAG_BITS = 2
LOOK_AHEAD = 4  # a loop fetches the part that is so many places on in its list


@inlined
def packet_of(packets: Records, flit: int) -> Records:
    return packets[unsigned(flit >> FLAG_BITS)]


@inlined
def new_packet(free_packets: IntArray) -> int:
    return slots.take(free_packets) + 1


@inlined
def free_packet(free_packets: IntArray, number: int) -> None:
    slots.give_back(free_packets, number - 1)


@inlined
def append(packets: Records, queue: Records, first_flit: int, flits: int) -> None:
    """Without a branch. Only a head adds to the chain: any other flit writes to the unused packet 0."""
    number, last = first_flit >> FLAG_BITS, wide(queue.last)
    queue.first, queue.last = select(last != 0, wide(queue.first), number), number
    queue.flits += flits
    packets[unsigned(select(first_flit & HEAD != 0, last, 0))].behind = number


@inlined
def take_flit(packets: Records, queue: Records, unlinks_at: int) -> int:
    """The packet leaves the chain with its HEAD or its TAIL."""
    is_head = queue.left == 0
    number = select(is_head, wide(queue.first), wide(queue.leaving))
    packet = packets[unsigned(number)]
    left = select(is_head, wide(packet.flits), wide(queue.left)) - 1
    queue.left, queue.leaving = left, number
    queue.flits -= 1
    queue.taken += 1
    flit = number << FLAG_BITS | HEAD * is_head | TAIL * (left == 0)
    unlinks = flit & unlinks_at != 0
    queue.first = select(unlinks, wide(packet.behind), wide(queue.first))
    queue.last = select(unlinks & (queue.last == number), 0, wide(queue.last))
    return flit


@inlined
def enlist(due: IntArray, part: Records, number: int, condition: bool) -> None:
    """A list holds its length, and then the numbers of the parts that are due. This takes no branch."""
    due[0] = enlist_after(due, wide(due[0]), part, number, condition)


@inlined
def enlist_after(due: IntArray, length: int, part: Records, number: int, condition: bool) -> int:
    """For a hot loop, which keeps the list's length in a variable. Returns the new one."""
    was_due = part.is_due
    part.is_due, due[unsigned(length + 1)] = condition | was_due, number
    return length + (condition > was_due)
