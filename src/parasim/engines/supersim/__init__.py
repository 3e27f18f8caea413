"""The `supersim` engine: the user's own SuperSim binary, run on per-rank files."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from parasim.engines import RunOptions
    from parasim.engines.result import Result
    from parasim.network.system import System
    from parasim.translation.program import Program


def run(program: Program, system: System, options: RunOptions) -> Result:
    from parasim.engines.supersim import job  # planning a study needs only `binary`, and none of Numba

    return job.run(program, system, options)
