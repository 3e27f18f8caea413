"""What a simulation will take, from the size of its program. The rates are round figures for one core."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from parasim import limits
from parasim.engines import AUTO, ENGINES, takes_compact, with_every_rank
from parasim.engines.engine import Rates
from parasim.engines.needs import traffic_cause
from parasim.study.plan.points import Point, Setup
from parasim.study.plan.rendering import system_of
from parasim.study.run.stages import Bench
from parasim.system.loading import load_system
from parasim.system.system import System
from parasim.translation.classes import ClassPlan
from parasim.translation.program import Kind, Program

_JOB_START_S = 1.0
_IDLE_MB = 200  # Python with its libraries and a kernel
_TRANSLATION_S_A_NODE = 6e-7
_TRANSLATION_BYTES_A_NODE = 200
_RING_NODES_A_PAIR = 12  # a ring in both directions: a send, a receive and a reduction in each step
_COMPACT_NODES_A_RANK = 100  # a hierarchical all-reduce has about 60. Small rings have more, but cost little
_NODES_AN_INSTRUCTION = 4  # in a training step
_POINT_S = 0.01  # for setting up the engine, and for the point's files
_USUAL_FLIT_BYTES = 128
_UNKNOWN_WORKLOAD = (20, 1e7)  # one without a size counts as so many all-reduces of so many bytes


class Work(NamedTuple):
    """The size of a program."""

    nodes: float
    executions: float  # nodes times their loop counts
    sent_bytes: float

    @classmethod
    def of(cls, program: ClassPlan | Program) -> "Work":
        """Of classes, as if one rank could stand for each."""
        if isinstance(program, ClassPlan):
            runs = sum(origin.executions for origin in program.origins)
            nodes = len(program.catalogue) + _NODES_AN_INSTRUCTION * len(program.origins)
            return cls(nodes, nodes + _NODES_AN_INSTRUCTION * runs, sent_bytes=0)
        executions, is_send = program.executions(), program.kind == Kind.SEND
        return cls(len(program), float(executions.sum()), float(executions[is_send] @ program.bytes[is_send]))

    @classmethod
    def guess(cls, setup: Setup) -> "Work":
        """Before there is a program: one all-reduce. Where steps are written out, a ring has the most."""
        ranks = setup.workload.ranks
        a_rank = _COMPACT_NODES_A_RANK if takes_compact(setup.engine) else _RING_NODES_A_PAIR * ranks
        nodes = min(a_rank * ranks, limits.MAX_PROGRAM_NODES)
        return cls(nodes, nodes, sent_bytes=0)


class Cost(NamedTuple):
    seconds: float  # of CPU time
    megabytes: float  # at the peak


class PointCost(NamedTuple):
    translation: Cost  # of its program, which other points may share
    simulation: Cost


def guessed_s(point: Point) -> float:
    """The CPU time of a point that has no program yet. It serves only to share out work and to tell the time left."""
    workload = point.setup.workload
    loops, size = _UNKNOWN_WORKLOAD if point.size is None else (workload.options.get("loops", 1), point.size)
    rates, flits = _usual_rates(point.setup.engine), 2 * workload.ranks * size / _USUAL_FLIT_BYTES
    return _POINT_S + loops * (Work.guess(point.setup).nodes * rates.execution_s + flits * rates.flit_s)


@cache
def _usual_rates(engine: str) -> Rates:
    return ENGINES["flit" if engine == AUTO else engine].rates(load_system("singlerouter-2"), 0)


def in_turn(costs: Iterable[Cost]) -> Cost:
    """The cost of one job that does these one after another."""
    costs = [Cost(_JOB_START_S, _IDLE_MB), *costs]
    return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def translation_cost(work: Work) -> Cost:
    return Cost(work.nodes * _TRANSLATION_S_A_NODE, _IDLE_MB + work.nodes * _TRANSLATION_BYTES_A_NODE / 1e6)


def simulation_cost(work: Work, system: System, engine: str) -> Cost:
    """For `auto`, `engine` is the one that it chooses."""
    flits = work.sent_bytes / system.end_point.bytes_per_flit
    rates = ENGINES[engine].rates(system, flits)
    return Cost(
        work.executions * rates.execution_s + flits * rates.flit_s,
        _IDLE_MB + work.nodes * rates.node_bytes / 1e6,
    )


class Estimator:
    """It translates the smallest and the largest size of a series, and interpolates between them."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], tuple[Work, str]] = {}

    def costs(self, points: list[Point], bench: Bench) -> dict[str, PointCost]:
        """By `run_key`, for these points of the bench's setup."""
        if not points:
            return {}
        setup = bench.setup
        system = system_of(setup.system)
        sizes = sorted({point.size for point in points}, key=lambda size: size or 0)
        probed = sizes if setup.engine == AUTO else list(dict.fromkeys([sizes[0], sizes[-1]]))
        probes = [self._probe(size, bench, system) for size in probed]
        translations = [translation_cost(work) for work, _ in probes]
        simulations = [simulation_cost(work, system, engine) for work, engine in probes]
        return {
            point.run_key: PointCost(
                *(_between(point.size, probed, each) for each in (translations, simulations))
            )
            for point in points
        }

    def _probe(self, size: float | None, bench: Bench, system: System) -> tuple[Work, str]:
        """The work at a size, and the engine that will do it."""
        setup = bench.setup
        is_auto = setup.engine == AUTO
        key = (setup.program_key, size, setup.engine, (is_auto or system.background) and setup.key)
        if key not in self._known:
            from parasim.engines.auto import choose_engine

            program = bench.program(size)
            probe = (
                Work.of(program),
                choose_engine(with_every_rank(program, AUTO), system) if is_auto else setup.engine,
            )
            if isinstance(program, Program) and traffic_cause(program, system):
                return _with_traffic(probe[0], program, system), probe[1]
            if program.system_seen is not None:
                return probe
            self._known[key] = probe
        return self._known[key]


def _with_traffic(work: Work, program: Program, system: System) -> Work:
    """As much as its window holds. How long a background lasts is not known beforehand."""
    from parasim.engines.blast.fitting import workload_for

    blast = workload_for(program, system)
    assert blast.window
    flits = np.array([each.rates.sum() * blast.window.stop for each in blast.applications])
    messages = (flits / [each.sizes.mean for each in blast.applications]).sum()
    sent_bytes = work.sent_bytes + flits.sum() * system.end_point.bytes_per_flit
    return Work(work.nodes, work.executions + 2 * messages, sent_bytes)


def _between(size: float | None, sizes: list[float | None], costs: list[Cost]) -> Cost:
    known = [each or 0 for each in sizes]
    return Cost(*(float(np.interp(size or 0, known, values)) for values in zip(*costs, strict=True)))
