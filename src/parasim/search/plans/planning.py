"""`parasim.plan`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parasim.api import simulator_of
from parasim.engines import check_fits
from parasim.errors import warn
from parasim.io.units import whole_number
from parasim.search.plans.search import Found, Outcome, search
from parasim.system.loading import SystemSource, load_system
from parasim.translation.config import Label
from parasim.workloads.training.generator import Training

if TYPE_CHECKING:
    import pandas as pd


def plan(
    model: Any,
    system: SystemSource,
    ranks: int | None = None,
    *,
    algorithm: Label | None = None,
    engine: str | None = None,
    seed: int = 1,
    overrides: Mapping[str, Any] | None = None,
    leaders: int | None = None,
    progress: bool = True,
    **options: Any,
) -> "pd.DataFrame":
    """Give the parallel plans with the shortest training step of `model` on `system`, as a DataFrame, best first.

    - `model`: as for `workloads.train`.
    - `system`, `algorithm`, `seed`, `overrides`: as for `simulate`.
    - `ranks`: how many train the model. By default all of the system's.
    - `engine`: by default "rate".
    - `leaders`: how many plans to simulate. By default those that could win, within a bounded effort.
    - `progress`: whether a long search shows a bar in a terminal.
    - `options`: those of `workloads.train`. What you give stays fixed, and the rest of the plan is searched. By
      default the processor is the cluster's, and `global_batch` is `ranks`.

    A row is a plan that fits in memory and was simulated. Its columns are its options of `workloads.train`, `step_s`,
    `tokens_per_s`, `mfu`, `memory_bytes`, and the parts of the step, such as `bubble_s`. `attrs["doubt"]` is the share
    by which, going by its estimate, a plan that was not simulated may be faster.
    """
    import pandas as pd

    given = {"model": model, "ranks": ranks, **options}
    found = find_plans(given, system, algorithm, engine, seed, overrides, leaders, progress)
    table = pd.DataFrame(map(row_of, found.outcomes))
    table.attrs["doubt"] = found.doubt
    return table


def find_plans(
    given: Mapping[str, Any],
    system: SystemSource,
    algorithm: Label | None,
    engine: str | None,
    seed: int,
    overrides: Mapping[str, Any] | None,
    leaders: int | None,
    progress: bool,
) -> Found:
    ranks = None if given.get("ranks") is None else Training.read("ranks", given["ranks"])
    leaders = None if leaders is None else whole_number("leaders", leaders, least=1)
    target = load_system(system, overrides, ranks)
    check_fits(ranks or 0, target)
    processor = given.get("processor") or (target.cluster.hardware.processor if target.cluster else None)
    if processor is None:
        warn(f"{target.name} is not a cluster, so the plans are for the processor A100. Give `processor`")
    options = {**given, "ranks": ranks or target.ranks, "processor": processor}
    simulate = simulator_of(target, algorithm, engine or "rate", seed)
    return search(options, target, simulate, seed, leaders, progress)


def row_of(outcome: Outcome) -> dict[str, Any]:
    result = outcome.result
    measures = {name: getattr(result, name) for name in ("step_s", "tokens_per_s", "mfu", "memory_bytes")}
    return outcome.options | measures | (result.step_split or {})
