"""The `analytic` engine: no network, only bytes over bandwidth, as in ParaGraph's `simulator`."""

from parasim.engines.engine import Engine, Rates
from parasim.engines.features import WHOLE_ROUTER, Feature

ENGINE = Engine(
    name="analytic",
    module=f"{__name__}.run",
    features=frozenset({Feature.TIMELINE, Feature.PROGRAM_ORDER, Feature.CUSTOM_TOPOLOGY}),
    rates=lambda system, flits: Rates(execution_s=5e-7),
    ignores=WHOLE_ROUTER | {Feature.OTHER_ROUTERS},
    has_network=False,
)
