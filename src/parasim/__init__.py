"""ParaSim: how long does this parallel program take on that network, with which collective algorithm?

The names exported here are the public interface. They load on first use, so that commands start fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from parasim.errors import DeadlockError, InputError, ParaSimError, ParaSimWarning

if TYPE_CHECKING:
    from parasim import collectives, workloads
    from parasim.analysis.compare.comparing import compare
    from parasim.analysis.explain.explanation import explain
    from parasim.api import bill, save, simulate, translate, view_system
    from parasim.engines.result import Result
    from parasim.search.plans.planning import plan
    from parasim.search.tuning.tuner import tune
    from parasim.study.run.from_python import run_study
    from parasim.system.cluster.options import Cluster
    from parasim.workloads.building import GraphBuilder
    from parasim.workloads.loading import load

__version__ = "0.1.0"
__all__ = [
    "Cluster",
    "DeadlockError",
    "GraphBuilder",
    "InputError",
    "ParaSimError",
    "ParaSimWarning",
    "Result",
    "bill",
    "collectives",
    "compare",
    "explain",
    "load",
    "plan",
    "run_study",
    "save",
    "simulate",
    "translate",
    "tune",
    "view_system",
    "workloads",
]

_SUBPACKAGES = {"collectives", "workloads"}
_HOME_OF = {
    "Cluster": "system.cluster.options",
    "GraphBuilder": "workloads.building",
    "Result": "engines.result",
    "bill": "api",
    "compare": "analysis.compare.comparing",
    "explain": "analysis.explain.explanation",
    "load": "workloads.loading",
    "plan": "search.plans.planning",
    "run_study": "study.run.from_python",
    "save": "api",
    "simulate": "api",
    "translate": "api",
    "tune": "search.tuning.tuner",
    "view_system": "api",
}


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"parasim.{name}")
    if name in _HOME_OF:
        return getattr(import_module(f"parasim.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module 'parasim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
