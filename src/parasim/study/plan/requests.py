"""What a job asks of a cluster: its estimate with a margin, and more at each retry."""

import json
import math
from pathlib import Path

from parasim.study import layout
from parasim.study.plan.estimates import Cost, Work, in_turn, translation_cost
from parasim.study.run.orders import Order

RETRIES = 2  # as in profiles/slurm
_GROWTH = 3  # from one attempt to the next
_MEMORY_MARGIN, _TIME_MARGIN = 1.5, 4
# Beside its work, a job holds a Snakemake of its own, and may have to compile a kernel.
_SPARE = Cost(seconds=600, megabytes=1000)


def memory_mb(cost: Cost, attempt: int) -> int:
    return math.ceil((cost.megabytes * _MEMORY_MARGIN + _SPARE.megabytes) * _GROWTH ** (attempt - 1))


def minutes(cost: Cost, attempt: int) -> int:
    return math.ceil((cost.seconds * _TIME_MARGIN + _SPARE.seconds) * _GROWTH ** (attempt - 1) / 60)


def translate_cost(order: Order) -> Cost:
    programs = {(point.setup.program_key, point.size): point.setup for point in order.points}
    return in_turn(translation_cost(Work.guess(setup)) for setup in programs.values())


def simulate_cost(order: Order) -> Cost:
    """As the `translate` job found it. A point that it has no word on may have to be translated too."""
    try:
        found = json.loads(Path(order.programs or "", layout.COSTS).read_bytes())
    except (OSError, ValueError):
        found = {}
    return in_turn(
        Cost(*found.get(point.run_key) or translation_cost(Work.guess(point.setup))) for point in order.points
    )
