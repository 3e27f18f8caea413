"""What a simulation gives."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray
from parasim.io.overview import as_html
from parasim.translation.program import Program

if TYPE_CHECKING:
    import pandas as pd

    from parasim.engines.blast.measuring import Measurement
    from parasim.engines.runtime.waits import Waits

STEP_FIELDS = ("step_s", "tokens_per_s", "mfu", "memory_bytes", "fits")


@dataclass(frozen=True, eq=False)
class Trace:
    """Every execution of a program's nodes, in the order in which they finished. Times are in whole units.

    The analytic engine's are in fractional seconds, and in the order in which it took the nodes.
    """

    program: Program
    units_per_second: float
    node: IntArray
    ready: IntArray
    started: IntArray
    finished: IntArray
    arrival_node: IntArray  # the RECV node of each message, in the order in which they arrived
    arrival_time: IntArray


class CollectiveTime(NamedTuple):
    """From when a rank has the operands until it has the result, so with any wait for other ranks or a core."""

    name: str
    opcode: str
    ranks: int  # that spent time in it. The rest are means over these.
    executions: float
    mean_s: float  # of one execution
    total_s: float


@dataclass(frozen=True, eq=False)
class JobResult:
    """Of one of the jobs of `workloads.together`. Its times count from its own start."""

    name: str
    ranks: range  # its entries in the arrays of the Result
    start_s: float
    time_s: float  # until its last rank ended
    alone_s: float  # the same with the other jobs' ranks idle
    slowdown: float  # the first over the second
    algorithms: dict[str, str]
    link_bytes: FloatArray | None = field(repr=False)  # when it runs alone
    # Of a training step.
    step_s: float | None = None
    tokens_per_s: float | None = None
    mfu: float | None = None
    memory_bytes: float | None = None
    fits: bool | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """What `simulate` gives. These are NumPy arrays with an entry for each rank of the graph:

    - `finish_s`: when the rank ended. The run's time is `finish_s.max()`.
    - `compute_s`: how long at least one of its cores was busy, with reductions too.
    - `input_s`: how long it did nothing but read input.
    - `bytes_sent`: the size of all its messages.
    - `position`: where on the system it was placed.

    These are of the whole run:

    - `system`, `engine`, `seed`: what ran it.
    - `algorithms`: by opcode, the label of the algorithm that ran the graph's collectives.
    - `collectives`: for each collective of the graph, its `name`, `opcode`, `ranks`, `executions`, `mean_s` and
      `total_s`. None if the engine cannot tell.
    - `link_bytes`: an array of what each one-way link carried, or None on an engine without links.
    - `jobs`: for each job of `workloads.together`, its `name`, `ranks`, `start_s`, `time_s`, `alone_s` and `slowdown`.

    A training step also has `step_s`, `tokens_per_s`, `mfu`, the `memory_bytes` of the fullest rank, whether that
    `fits`, and `step_split`, the parts that add up to the step of the rank `step_split_rank`. docs/training.md
    defines them. For any other workload they are None.
    """

    finish_s: FloatArray  # when the rank ended
    bytes_sent: FloatArray
    compute_s: FloatArray  # how long at least one of its cores was busy, with reductions too
    input_s: FloatArray  # how long it did nothing but read input; no part of `compute_s`
    engine: str
    system: str
    seed: int
    algorithms: dict[str, str]  # by opcode: what lowered the graph's collectives
    position: IntArray | None = field(default=None, repr=False)  # where on the system the rank was placed
    link_bytes: FloatArray | None = field(default=None, repr=False)  # by link of the system's table
    trace: Trace | None = field(default=None, repr=False)
    collectives: list[CollectiveTime] | None = field(default=None, repr=False)  # None: the engine cannot tell
    waits: "Waits | None" = field(default=None, repr=False)
    # Of a training step, and None for any other workload. docs/training.md defines them.
    step_s: float | None = None
    tokens_per_s: float | None = None
    mfu: float | None = None
    memory_bytes: float | None = None
    fits: bool | None = None
    step_split: dict[str, float] | None = None  # parts that add up to `step_s`. None: the engine cannot tell
    step_split_rank: int | None = None  # whose time that is
    traffic: "Measurement | None" = None  # of synthetic traffic, which docs/traffic.md describes
    # Of the nodes that ran, for the search to count its effort.
    executions: int = field(default=0, repr=False)
    jobs: list[JobResult] = field(default_factory=list)  # of `workloads.together`
    start_s: FloatArray | float = field(default=0.0, repr=False)  # of the rank's job

    @property
    def exposed_communication_s(self) -> FloatArray:
        """For each rank, how long all its cores were idle before it ended: communication that nothing hid."""
        return np.maximum(self.finish_s - self.start_s - self.compute_s - self.input_s, 0.0)

    def by_rank(self) -> "pd.DataFrame":
        """A DataFrame with a row for each rank: `rank`, `position`, `finish_s`, `compute_s`, `input_s`,
        `exposed_communication_s` and `bytes_sent`."""
        import pandas as pd

        ranks = np.arange(len(self.finish_s))
        position = ranks if self.position is None else self.position
        names = ("finish_s", "compute_s", "input_s", "exposed_communication_s", "bytes_sent")
        return pd.DataFrame(
            {"rank": ranks, "position": position, **{name: getattr(self, name) for name in names}}
        )

    def _repr_html_(self) -> str:
        from parasim.engines.overview import overview_of

        return as_html("Result", overview_of(self))
