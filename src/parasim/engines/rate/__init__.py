"""The `rate` engine: links are shared max-min fairly, and nothing happens between the starts and ends of flows."""

from parasim.engines.engine import Engine, Rates
from parasim.engines.features import OPEN_NETWORK, Feature

ENGINE = Engine(
    name="rate",
    module=f"{__name__}.run",
    features=OPEN_NETWORK | {Feature.HASHED_FLOWS, Feature.SPLIT_FLOWS, Feature.TIMED_FAULTS},
    takes_compact=True,
    class_module=f"{__name__}.classes.run",
    rates=lambda system, flits: Rates(execution_s=5e-7, node_bytes=300),
)
