"""Flits, the queues that hold them, and the lists of what has work to do.

A flit is the number of its packet and two flags. The flits of one VC follow each other packet by packet, so a
queue is a count of flits, and a chain of the packets whose heads it holds.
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
    queue.flits += flits
    if first_flit & HEAD:
        link(packets, queue, first_flit >> FLAG_BITS)


@inlined
def link(packets: Records, queue: Records, number: int) -> None:
    """Without a branch. An empty chain ends in the unused packet 0."""
    last = wide(queue.last)
    queue.first, queue.last = select(last != 0, wide(queue.first), number), number
    packets[unsigned(last)].behind = number


@inlined
def take_flit(packets: Records, queue: Records) -> int:
    return count_out(queue) or open_packet(packets, queue)


@inlined
def count_out(queue: Records) -> int:
    """Take the next flit. If it is a head, this returns NO_FLIT, and `open_packet` must follow."""
    left = wide(queue.left) - 1
    queue.left = left
    queue.flits -= 1
    queue.taken += 1
    return select(left < 0, NO_FLIT, wide(queue.leaving) << FLAG_BITS | TAIL * (left == 0))


@inlined
def open_packet(packets: Records, queue: Records) -> int:
    """The first packet leaves the chain. Returns its head."""
    number = wide(queue.first)
    packet = packets[unsigned(number)]
    left = wide(packet.flits) - 1
    queue.first, queue.leaving, queue.left = packet.behind, number, left
    queue.last = select(queue.last == number, 0, wide(queue.last))
    return number << FLAG_BITS | HEAD | TAIL * (left == 0)


@inlined
def enlist(due: IntArray, part: Records, number: int, condition: bool) -> None:
    """A list holds its length, and then the numbers of the parts that are due. This takes no branch."""
    due[0] = enlist_after(due, wide(due[0]), part, number, condition)


@inlined
def enlist_after(due: IntArray, length: int, part: Records, number: int, condition: bool) -> int:
    """For a hot loop, which keeps the list's length in a variable. Returns the new one."""
    was_due = wide(part.is_due)
    is_due = was_due | condition
    part.is_due, due[unsigned(length + 1)] = is_due, number
    return length + is_due - was_due
