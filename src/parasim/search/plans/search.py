"""Best first: the plan with the least estimate gets a closer and dearer one, and at last a simulation.

    estimate     from                                                          tells apart
    work         a layer's passes, and the links' rates                        layouts
    bound        `bounds`: the same with the bubble and the weights' traffic   all plans
    close bound  the same with each collective simulated alone
    rehearsal    every action of the step, and the plan's true memory
    simulation

The search ends when no estimate is well below the best simulated time, or when its effort is spent. Effort is
counted in actions and not in seconds, so the same inputs give the same plans.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from tqdm import tqdm

from parasim.engines.result import Result
from parasim.errors import InputError, collected_warnings, located, warn
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.io.progress import progress_bar
from parasim.search.plans.bounds import Candidate, Layers
from parasim.search.plans.rehearsal import rehearse
from parasim.search.plans.space import SEARCHED, Choices, Space
from parasim.search.plans.timing import Simulate, Timing
from parasim.system.system import System
from parasim.workloads.training.generator import Training
from parasim.workloads.training.step import Step

_WORTHWHILE = 0.995  # of the best simulated time: a plan with a higher estimate cannot gain enough
# The effort after which no further plans are rehearsed, and simulated. Each is some ten CPU seconds.
_REHEARSED_ACTIONS, _SIMULATED_EXECUTIONS = 2_000_000, 10_000_000
_ACTIONS_A_LAYER, _EXECUTIONS_A_RUN, _EXECUTIONS_A_RANK = 200, 100_000, 500  # what it costs to set up either
_EXECUTIONS_AN_INSTRUCTION = 150  # to build and translate it
# Once this share of the effort is spent, a bound is raised by the least excess seen in so many plans of its kind.
_STRICT_SHARE, _PLANS_OF_A_KIND = 0.15, 3
_LEAST_SIMULATED = 3
_MORE_RANKS = (2, 4, 8, 16, 32, 64)


class Outcome(NamedTuple):
    options: dict[str, Any]  # of `train`: those that were searched, and the step's size
    result: Result
    warnings: list[str]
    training: Training  # with the options that were given too


class Found(NamedTuple):
    outcomes: list[Outcome]  # best first
    doubt: float  # the share by which the least estimate of any other plan is below the best's time


def search(
    given: Mapping[str, Any],
    system: System,
    simulate: Simulate,
    seed: int = 1,
    leaders: int | None = None,
    progress: bool = False,
) -> Found:
    """`given` has the options of `train`. With `leaders`, so many plans are simulated, whatever that takes."""
    space = Space(given)
    style = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    bar = progress_bar("planning", shown=progress, total=1, bar_format=style, miniters=0)
    with bar, collected_warnings([]):
        found = _Search(space, Timing(system, space.ranks, simulate, seed), simulate, leaders).run(bar)
    if not found.outcomes:
        raise _why_none(space)
    for message in found.outcomes[0].warnings:
        warn(message)
    return found


def best_plan(given: Mapping[str, Any], system: System, simulate: Simulate) -> dict[str, Any]:
    """For a study's `plan: best`."""
    return search(given, system, simulate).outcomes[0].options


class _Entry(NamedTuple):
    """A plan or a layout in a heap."""

    estimate_s: float
    number: int  # breaks ties
    closer_look: Callable[[], None]  # gives the next estimate, or simulates


class _Search:
    """Times are by the sample, since plans may differ in their samples."""

    def __init__(self, space: Space, timing: Timing, simulate: Simulate, leaders: int | None) -> None:
        self._space, self._simulate, self._leaders = space, simulate, leaders
        self._least_s, self._alone_s = timing.least_s, timing.alone_s
        self._capacity = _capacity(space)
        self._open: list[_Entry] = []
        self._rehearsed: list[_Entry] = []
        self._excesses: dict[object, list[float]] = defaultdict(list)  # rehearsal over bound, by kind of plan
        self._numbers = count()
        self._simulated: list[tuple[float, Outcome]] = []
        self._actions = self._executions = 0

    def run(self, bar: tqdm) -> Found:
        for layers, layout, microbatches in _layouts(self._space):
            if _may_fit(layers, layout, microbatches, self._capacity):
                replica = layout["tensor_parallel"] * layout["context_parallel"] * layout["pipeline_parallel"]
                samples = self._space.ranks // replica * microbatches * layout["batch"]
                work_s = layers.least_work_s(layout, microbatches, self._least_s)
                self._add(self._open, work_s / samples, partial(self._bound, layers, layout, microbatches))
            bar.update(0)
        while (queue := self._next_queue()) and not self._is_done(queue[0].estimate_s):
            heapq.heappop(queue).closer_look()
            bar.set_postfix_str(f"{len(self._simulated)} simulated", refresh=False)
            bar.update(self._share_done() - bar.n)
        self._simulated.sort(key=lambda each: each[0])
        least = min((queue[0].estimate_s for queue in (self._open, self._rehearsed) if queue), default=None)
        doubt = max(1 - least / self._simulated[0][0], 0.0) if least else 0.0
        return Found([outcome for _, outcome in self._simulated], doubt)

    def _next_queue(self) -> list[_Entry]:
        if not (self._open and self._rehearsed):
            return self._open or self._rehearsed
        may_go_on = self._actions < _REHEARSED_ACTIONS and self._open[0] < self._rehearsed[0]
        return self._open if may_go_on else self._rehearsed

    def _is_done(self, least_s: float) -> bool:
        if self._leaders or not self._simulated:
            return len(self._simulated) >= (self._leaders or 1)
        is_settled = least_s >= _WORTHWHILE * min(seconds for seconds, _ in self._simulated)
        is_spent = self._executions >= _SIMULATED_EXECUTIONS
        return is_spent or (is_settled and len(self._simulated) >= _LEAST_SIMULATED)

    def _share_done(self) -> float:
        simulated = len(self._simulated)
        spent = simulated / self._leaders if self._leaders else self._executions / _SIMULATED_EXECUTIONS
        return (min(self._actions / _REHEARSED_ACTIONS + bool(simulated), 1) + min(spent, 1)) / 2

    def _add(self, queue: list[_Entry], estimate_s: float, closer_look: Callable[[], None]) -> None:
        heapq.heappush(queue, _Entry(estimate_s, next(self._numbers), closer_look))

    def _bound(self, layers: Layers, layout: Choices, microbatches: int) -> None:
        for plan in _candidates(self._space, layers, layout, microbatches):
            if layers.least_bytes(plan) <= self._capacity:
                least_s = layers.least_s(plan, self._least_s)
                self._add(self._open, least_s / plan.samples, partial(self._bound_closely, layers, plan))

    def _bound_closely(self, layers: Layers, plan: Candidate) -> None:
        if (step := _step_of(self._space, plan)) and step.memory_of(0).total <= self._capacity:
            least_s = layers.least_s(plan, self._alone_s)
            self._add(self._open, least_s / plan.samples, partial(self._rehearse, layers, plan, least_s))

    def _rehearse(self, layers: Layers, plan: Candidate, least_s: float, factor: float = 1.0) -> None:
        """`factor` is that by which its bound was raised. Without it, one loose kind could take all the effort."""
        excesses = self._excesses[plan.mesh.stages, plan.choices["virtual_stages"] > 1, plan.choices["zero"]]
        may_raise = self._actions > _STRICT_SHARE * _REHEARSED_ACTIONS and len(excesses) >= _PLANS_OF_A_KIND
        if may_raise and (least := min(excesses)) > factor:
            again = partial(self._rehearse, layers, plan, least_s, least)
            self._add(self._open, least * least_s / plan.samples, again)
        elif (step := self._space.step(plan.choices)).fits:
            rehearsal = rehearse(step, self._alone_s)
            excesses.append(rehearsal.step_s / least_s)
            self._actions += rehearsal.actions + _ACTIONS_A_LAYER * layers.count
            self._add(self._rehearsed, rehearsal.step_s / plan.samples, partial(self._run, plan))

    def _run(self, plan: Candidate) -> None:
        options = {name: plan.choices[name] for name in SEARCHED}
        label = " ".join(f"{name}={value}" for name, value in options.items())
        with collected_warnings([]) as warnings, located(f"the plan {label}"):
            training = self._space.training(plan.choices)
            result = self._simulate(graph := training.graph())
        assert result.step_s is not None
        self._executions += result.executions + _EXECUTIONS_A_RUN + _EXECUTIONS_A_RANK * self._space.ranks
        self._executions += _EXECUTIONS_AN_INSTRUCTION * _instructions(graph)
        options |= {"microbatches": plan.microbatches, "global_batch": plan.samples}
        self._simulated.append((result.step_s / plan.samples, Outcome(options, result, warnings, training)))


def _instructions(graph: Graph | RankGraphs) -> int:
    graphs = [graph] if isinstance(graph, Graph) else [each.graph for each in graph.classes]
    return sum(1 for each in graphs for _ in each.entry.walk())


def _capacity(space: Space) -> float:
    return (space.base.processor.memory_gb or float("inf")) * 1e9


def _layouts(space: Space) -> Iterator[tuple[Layers, Choices, int]]:
    for split in space.splits():
        layers = Layers(space, split)
        for layout, microbatches in space.layouts(split, layers.count):
            yield layers, layout, microbatches


def _may_fit(layers: Layers, layout: Choices, microbatches: int, capacity: float) -> bool:
    """By its activations alone, of which the first stage holds nearly the whole model's for each microbatch."""
    stages = layout["pipeline_parallel"]
    blocks = max((layers.count - 2) // stages - 1, 0) * min(microbatches, stages)
    return blocks * layers.least_block_bytes(layout) <= capacity


def _candidates(space: Space, layers: Layers, layout: Choices, microbatches: int) -> Iterator[Candidate]:
    meshes = space.meshes(layout)
    for chunks in space.chunk_counts(layout["pipeline_parallel"], microbatches, layers.count):
        for zero, mesh in meshes.items():
            yield Candidate(layout | {"virtual_stages": chunks, "zero": zero}, microbatches, mesh)


def _step_of(space: Space, plan: Candidate) -> Step | None:
    try:
        return space.step(plan.choices)
    except InputError:
        return None


def _leanest(space: Space) -> Step | None:
    """The plan with the least memory among those that divide."""
    plans = [
        (layers.least_bytes(plan), plan)
        for layers, layout, microbatches in _layouts(space)
        if layout["recompute"] is True or "recompute" in space.given
        if layout["batch"] == 1 or space.given.keys() & {"batch", "microbatches"}
        for plan in _candidates(space, layers, layout, microbatches)
    ]
    leanest = None
    for least_bytes, plan in sorted(plans, key=lambda each: each[0]):
        if leanest and (leanest.fits or least_bytes >= leanest.memory.total):
            break
        step = _step_of(space, plan)
        if step and (not leanest or step.memory.total < leanest.memory.total):
            leanest = step
    return leanest


def _why_none(space: Space) -> InputError:
    what = f"{space.model.name} on {space.ranks:,} ranks"
    if not (leanest := _leanest(space)):
        return InputError(f"no plan divides {what}: {space.why_none_divides()}")
    processor, needed = leanest.processor, f"{leanest.memory.total / 1e9:,.1f} GB"
    remedy = _remedy(space) or f"A processor with {needed} would do"
    if "gradient_bytes" not in space.given and _one_fits(space, gradient_bytes=2):
        remedy += ". If your framework keeps gradients in 16 bits, gradient_bytes=2 is enough"
    return InputError(
        f"no plan of {what} fits: the leanest needs {needed} a rank, and {processor.name} has "
        f"{processor.memory_gb:g} GB. {remedy}"
    )


def _one_fits(space: Space, **changes: Any) -> bool:
    leanest = _leanest(Space(space.given | changes))
    return bool(leanest and leanest.fits)


def _remedy(space: Space) -> str | None:
    fits = partial(_one_fits, space)
    fixed = [name for name in SEARCHED if name in space.given]
    omissions = [[name] for name in fixed] + ([fixed] if len(fixed) > 1 else [])
    for names in omissions:
        if fits(**dict.fromkeys(names)):
            return f"One fits if you leave out {', '.join(names)}"
    for factor in _MORE_RANKS:
        ranks, total = space.ranks * factor, space.base.global_batch
        with suppress(InputError):  # beyond the limit on ranks
            if fits(ranks=ranks):
                return f"One fits on {ranks:,} ranks"
            if total and fits(ranks=ranks, global_batch=total * factor):
                return f"One fits on {ranks:,} ranks with global_batch={total * factor}"
    return None
