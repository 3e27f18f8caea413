"""The all-reduce that switches perform. Its messages depend on the system, so the engines make them."""

from typing import Annotated

from pydantic import Field

from parasim.collectives.algorithms.options import Pieces
from parasim.collectives.schedule import Schedule
from parasim.errors import InputError

IN_NETWORK = "in-network"
SEGMENTS = 256


def in_network(schedule: Schedule, segments: Annotated[Pieces, Field(le=4096)] = SEGMENTS) -> None:
    """Translation takes only the options from here. All else that needs a schedule is refused."""
    raise InputError(
        "switches do the work, so there is no schedule of messages between ranks to check, export, tune "
        "or use within another algorithm. Simulate it with the flit or the flow engine"
    )
