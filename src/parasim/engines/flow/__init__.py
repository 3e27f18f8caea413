"""The `flow` engine: fluid queues, at a cost that does not depend on the size of messages."""

from parasim.engines.engine import Engine, Rates
from parasim.engines.features import OPEN_NETWORK, Feature

ENGINE = Engine(
    "flow",
    f"{__name__}.run",
    OPEN_NETWORK | {Feature.FIXED_PORT},
    lambda system, flits: Rates(execution_s=4e-6),
)
