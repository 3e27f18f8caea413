"""What a network kernel needs to know of the program."""

from typing import NamedTuple

from parasim.arrays import IntArray


class Traffic(NamedTuple):
    """The message of each SEND node, indexed by node. Its ends are the system's ranks.

    A message is created at the time at which the kernel is handed its node.
    """

    source: IntArray
    destination: IntArray
    flits: IntArray
    protocol_class: IntArray
