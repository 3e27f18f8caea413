"""The `flit` engine: every flit, every cycle."""

from typing import TYPE_CHECKING

from parasim.engines.engine import Engine, Rates
from parasim.engines.features import OPEN_NETWORK, WHOLE_ROUTER, Feature

if TYPE_CHECKING:
    from parasim.system.system import System

_FEW_FLITS = 2e6  # either kernel is done with these in less time than it takes to ask which one it will be


def _rates(system: "System", flits: float) -> Rates:
    if flits > _FEW_FLITS:
        from parasim.engines.fabric.clocked import clocked
        from parasim.engines.flit.windows import can_simulate

        if system.router.pipeline:
            return Rates(execution_s=1e-6, flit_s=4e-7)
        if not can_simulate(clocked(system)):
            return Rates(execution_s=1e-6, flit_s=2.5e-7)
    return Rates(execution_s=1e-6, flit_s=3e-8)


ENGINE = Engine("flit", f"{__name__}.run", OPEN_NETWORK | WHOLE_ROUTER | {Feature.SYNTHETIC_TRAFFIC}, _rates)
