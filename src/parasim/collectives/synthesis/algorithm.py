"""The algorithm `synthesised`: the vector is cut into chunks, and each gets a tree that fits the system's links."""

from typing import Annotated

from pydantic import Field

from parasim import limits
from parasim.collectives.schedule import Schedule

SYNTHESISED = "synthesised"
OPCODES = ("all-reduce", "reduce-scatter", "all-gather", "broadcast", "reduce")


def synthesised(schedule: Schedule, seed: Annotated[int, Field(ge=0, strict=True)] = 1) -> None:
    limits.check_limit("members of a synthesised collective", schedule.n, limits.MAX_SYNTHESISED_MEMBERS)
    # These load SciPy, which most commands do without.
    from parasim.collectives.synthesis.pipeline import write_steps
    from parasim.collectives.synthesis.search import Search

    write_steps(schedule, Search(schedule, seed).fastest())
