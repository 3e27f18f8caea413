"""From a model and its options to graphs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from parasim import limits
from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Group
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.stream import Stream
from parasim.graph.validate import validate
from parasim.options import Ranks
from parasim.workloads.generators.base import Generator
from parasim.workloads.generators.single_collective import reduction_subroutine
from parasim.workloads.processors import PROCESSORS, AnyProcessor, Processor
from parasim.workloads.training import data_set, models
from parasim.workloads.training.actions import (
    Action,
    Await,
    Beside,
    Communicate,
    Compute,
    Read,
    Repeat,
    repeated,
)
from parasim.workloads.training.data_set import Reads, Rounds
from parasim.workloads.training.layers import Model
from parasim.workloads.training.layout import Among, Layout
from parasim.workloads.training.options import TrainingOptions
from parasim.workloads.training.stage import Stage


def _model(given: Any) -> str | Model:
    return given if isinstance(given, Model) else models.model_name(given)


class Training(TrainingOptions, models.ModelSizes, Generator):
    """Steps of training a model: one graph if all ranks do the same, and else a graph a rank.

    The ranks make as many data-parallel replicas as they can. docs/training.md describes the options.
    """

    positional = ("model", "ranks", "processor")
    subject = "model"

    model: Annotated[Any, PlainValidator(_model, json_schema_input_type=str)] = Field(
        description=f"One of {', '.join(models.PRESETS)}, or {models.ANY_TRANSFORMER}. "
        "In Python also what `parasim.workloads.model` gives."
    )
    ranks: Ranks
    """Of all replicas together."""
    processor: Annotated[
        AnyProcessor, Field("A100", description=f"{', '.join(PROCESSORS)}, or TFLOPS,GIB_PER_S.")
    ]

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        self._sized_model().split(self.tensor_parallel)
        return self

    def graph(self) -> Graph | RankGraphs:
        run = _Run(self._sized_model(), self.ranks, self.processor, self)
        if run.is_uniform:
            graph = run.graph(ir.COMPOSITE)
            validate(graph)
            return graph
        for rank in range(0, run.layout.ranks, run.layout.stage_ranks):
            validate(run.graph(rank))
        return RankGraphs(range(run.layout.ranks), run.graph)

    def _sized_model(self) -> Model:
        if not isinstance(self.model, Model):
            return models.model(self.model, **self.sizes())
        if sizes := ", ".join(self.sizes()):
            raise InputError(f"this model has its sizes already. Give {sizes} to parasim.workloads.model")
        return self.model


class _Run:
    def __init__(self, model: Model, ranks: int, processor: Processor, options: TrainingOptions) -> None:
        self.name, self.options = f"train_{model.name}", options
        self.layout = layout = Layout.of(ranks, options)
        self.step_of_stage = [
            Stage(each, model, layout, processor, options).step() for each in range(layout.stages)
        ]
        self.schedule = data_set.schedule(layout.replicas, options)
        written = list(_written_steps(self.schedule))
        self.is_uniform = layout.stages == 1 and all(len(set(reads)) == 1 for reads in written)
        instructions = len(written) * sum(map(len, self.step_of_stage))
        limits.check_limit(
            "instructions",
            instructions * (1 if self.is_uniform else layout.stage_ranks),
            limits.MAX_INSTRUCTIONS,
        )

    def graph(self, rank: int) -> Graph:
        groups = self.layout.groups if rank == ir.COMPOSITE else partial(self._own_group, rank)
        main = Stream(Builder())
        _write(self._actions(self.schedule, max(rank, 0)), main, cache(groups))
        graph = Graph(self.name, main.subroutine("main"), rank)
        graph.cores = 2 if self.options.overlap and self.layout.replicas > 1 else 1
        return graph

    def _own_group(self, rank: int, among: Among) -> tuple[Group]:
        return (self.layout.group(among, rank),)

    def _actions(self, steps: Reads | Rounds, rank: int) -> list[Action]:
        """All ranks have the same loops, so that their collectives meet."""
        if isinstance(steps, Rounds):
            actions = [action for inner in steps.steps for action in self._actions(inner, rank)]
            return repeated("steps", steps.times, actions)
        stage, place = divmod(rank, self.layout.stage_ranks)
        step, files = self.step_of_stage[stage], steps[place // self.layout.tensor]
        if stage or not files:
            return step
        assert self.options.file_size is not None and self.options.read_rate
        size = files * self.options.file_size
        return [Read(size / self.options.read_rate, size), *step]


def _written_steps(steps: Reads | Rounds) -> Iterator[Reads]:
    if not isinstance(steps, Rounds):
        yield steps
    elif steps.times:
        for inner in steps.steps:
            yield from _written_steps(inner)


def _write(actions: list[Action], main: Stream, groups: Callable[[Among], tuple[Group, ...]]) -> None:
    side = Stream(main.build, main.instructions)
    for action in actions:
        match action:
            case Compute():
                main.add(
                    action.name, "delay", seconds=action.seconds, ops=action.flops, bytes_out=action.bytes
                )
            case Read():
                main.add("read files", "infeed", seconds=action.seconds, bytes_in=action.bytes)
            case Communicate(name, opcode, among, size, reduction_s):
                inside = (
                    (reduction_subroutine(main.build, reduction_s),) if opcode in ir.REDUCING_OPCODES else ()
                )
                sized = {"bytes_in" if opcode == "send" else "bytes_out": size}
                main.add(name, opcode, groups=groups(among), subroutines=inside, **sized)
            case Beside():
                side.join(main)
                _write(action.actions, side, groups)
            case Await():
                main.join(side)
                side.tail = []
            case Repeat():
                body = Stream(main.build)
                _write(action.actions, body, groups)
                main.add_loop(action.name, action.count, body, Stream(main.build))
