"""What a job asks of a cluster: its estimate with a margin, and more at each retry."""

import json
import math
from pathlib import Path

from parasim.study import layout
from parasim.study.plan.estimates import Cost, Work, in_turn, translation_cost
from parasim.study.plan.points import Series

RETRIES = 2  # as in profiles/slurm
_GROWTH = 3  # from one attempt to the next
_MEMORY_MARGIN, _TIME_MARGIN = 1.5, 4
# Beside its work, a job holds a Snakemake of its own, and may have to compile a kernel.
_SPARE = Cost(seconds=600, megabytes=1000)


def memory_mb(cost: Cost, attempt: int) -> int:
    return math.ceil((cost.megabytes * _MEMORY_MARGIN + _SPARE.megabytes) * _GROWTH ** (attempt - 1))


def minutes(cost: Cost, attempt: int) -> int:
    return math.ceil((cost.seconds * _TIME_MARGIN + _SPARE.seconds) * _GROWTH ** (attempt - 1) / 60)


def translate_cost(series: Series) -> Cost:
    return in_turn(translation_cost(Work.guess(series.setup.workload.ranks)) for _ in series.sizes)


def simulate_cost(series: Series) -> Cost:
    """As the series' `translate` job found it. Without its word, `simulate` may have to translate too."""
    try:
        return Cost(*json.loads(Path(layout.PROGRAMS.format(name=series.key), layout.COST).read_bytes()))
    except (OSError, TypeError, ValueError):
        return translate_cost(series)
