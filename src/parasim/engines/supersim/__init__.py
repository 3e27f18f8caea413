"""The `supersim` engine: the user's own SuperSim binary, run on per-rank files."""

from parasim.engines.engine import Engine, Rates
from parasim.engines.features import WHOLE_ROUTER, Feature

ENGINE = Engine(
    name="supersim",
    module=f"{__name__}.job",
    features=WHOLE_ROUTER
    | {Feature.CORES, Feature.TUNED_NETWORK, Feature.OTHER_SYSTEMS, Feature.OTHER_ROUTERS},
    rates=lambda system, flits: Rates(execution_s=1e-4, flit_s=1.2e-5, node_bytes=4000),
    compiled_by="analytic",  # which rehearses each run
)
