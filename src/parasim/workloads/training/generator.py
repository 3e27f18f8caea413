"""From a model and its options to graphs."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from parasim import limits
from parasim.errors import InputError, warn
from parasim.graph import ir
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, SharedGroups
from parasim.graph.rank_graphs import RankClass, RankGraphs
from parasim.graph.stream import Stream
from parasim.graph.validate import validate
from parasim.options import Ranks
from parasim.workloads.generators.base import Generator
from parasim.workloads.processors import PROCESSORS, UNMEASURED, AnyProcessor
from parasim.workloads.training import data_set, models
from parasim.workloads.training.actions import Action, Read, overlaps, repeated
from parasim.workloads.training.data_set import Reads, Rounds
from parasim.workloads.training.layers import Model
from parasim.workloads.training.options import FP8, TrainingOptions
from parasim.workloads.training.passes import Passes
from parasim.workloads.training.stage import Stage
from parasim.workloads.training.step import Step, split_of
from parasim.workloads.training.writing import GroupsOf, write


def _model(given: Any) -> str | Model:
    return given if isinstance(given, Model) else models.model_name(given)


class Training(TrainingOptions, models.ModelSizes, Generator):
    """Steps of training a model: one graph if all ranks do the same, and else a graph a rank.

    The ranks make as many data-parallel replicas as they can. docs/training.md describes the options.
    """

    positional = ("model", "ranks", "processor")
    subject = "model"
    implied = (("microbatches", 1), ("shards", 1), ("element_bytes", 2), ("efficiency", 1))

    model: Annotated[Any, PlainValidator(_model, json_schema_input_type=str)] = Field(
        description=f"One of {', '.join(models.PRESETS)}, {models.ANY_TRANSFORMER}, or the path of a Hugging Face "
        "config.json. In Python also what `parasim.workloads.model` gives."
    )
    ranks: Ranks
    """Of all replicas together."""
    processor: Annotated[
        AnyProcessor, Field("A100", description=f"{', '.join(PROCESSORS)}, or TFLOPS,GIB_PER_S.")
    ]

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        model = self.sized_model()
        model.split(split_of(self, expert_tensor=1))
        if (self.expert_tensor_parallel or 1) > 1 and not getattr(model, "experts", 0):
            raise InputError(f"expert_tensor_parallel needs experts, and {model.name} has none")
        return self

    def step(self) -> Step:
        """Its FLOPs, tokens and memory, without a graph."""
        return Step(self.sized_model(), self.ranks, self.processor, self)

    def graph(self) -> Graph | RankGraphs:
        step = self.step()
        graph = graph_of(step)
        _warn_of(step)
        return graph

    def files(self) -> list[Path]:
        return [Path(self.model)] if models.is_config(self.model) else []

    def sized_model(self) -> Model:
        if not isinstance(self.model, Model):
            return models.model(self.model, **self.sizes())
        if sizes := ", ".join(self.sizes()):
            raise InputError(f"this model has its sizes already. Give {sizes} to parasim.workloads.model")
        return self.model


def graph_of(step: Step) -> Graph | RankGraphs:
    run, mesh = _Run(step), step.mesh
    facts = step.facts(data_set.step_count(run.schedule))
    first_s, last_s = (Passes(step).forward_s(step.chunks[index]) for index in (0, -1))
    facts = facts._replace(pipeline=facts.pipeline._replace(first_forward_s=first_s, last_forward_s=last_s))
    classes = [run.class_of(stage) for stage in range(mesh.stages)]
    for each in classes:
        validate(each.graph)
    if run.reads_alike and mesh.stages == 1:
        classes[0].graph.facts = facts
        return classes[0].graph
    # The order of a program's nodes settles ties, and the first release's results follow from a graph a rank.
    has_classes = run.reads_alike and not step.is_written_out
    return RankGraphs(range(mesh.ranks), run.rank_graph, classes if has_classes else (), facts)


def _warn_of(step: Step) -> None:
    processor = step.processor
    if not step.fits:
        parts = ", ".join(f"{name} {size / 1e9:,.1f}" for name, size in step.memory._asdict().items())
        warn(
            f"this plan does not fit: the fullest rank needs {step.memory.total / 1e9:,.1f} GB of memory "
            f"({parts}), and {processor.name} has {processor.memory_gb:g} GB"
        )
    if step.options.precision == FP8 and not processor.fp8_tflops:
        warn(f"{processor.name} has no FP8, so its products run at the rate of 16 bits")
    if processor.name in UNMEASURED and step.options.efficiency is None:
        warn(
            f"no kernels of {processor.name} were measured, so they reach the shares of its peak rates that "
            f"{processor.kernels_like}'s reach. Give `efficiency` to set the share yourself"
        )


class _Run:
    def __init__(self, step: Step) -> None:
        self.step, self.mesh, self.options = step, step.mesh, step.options
        self.step_of_stage = [Stage(index, step).actions() for index in range(self.mesh.stages)]
        self.schedule = data_set.schedule(
            self.mesh.replicas, self.options.model_copy(update={"microbatches": step.microbatches})
        )
        written = list(_written_steps(self.schedule))
        self.reads_alike = all(len(set(reads)) == 1 for reads in written)
        is_once_a_stage = self.reads_alike and (self.mesh.stages == 1 or not step.is_written_out)
        instructions = len(written) * sum(map(len, self.step_of_stage))
        limits.check_limit(
            "instructions",
            instructions * (1 if is_once_a_stage else self.mesh.stage_ranks),
            limits.MAX_INSTRUCTIONS,
        )
        self.cores = 2 if any(map(overlaps, self.step_of_stage)) else 1

    def class_of(self, stage: int) -> RankClass:
        ranks, groups = self.mesh.ranks_of(stage), partial(self.mesh.groups, stage=stage)
        return RankClass(ranks, self._graph(ranks[0], ir.COMPOSITE, lambda *key: SharedGroups(groups(*key))))

    def rank_graph(self, rank: int) -> Graph:
        return self._graph(rank, rank, lambda axis, _: (self.mesh.group(axis, rank),))

    def _graph(self, rank: int, processor_id: int, groups: GroupsOf) -> Graph:
        main = Stream(Builder())
        write(self._actions(self.schedule, rank), main, cache(groups))
        graph = Graph(f"train_{self.step.model.name}", main.subroutine("main"), processor_id)
        graph.cores = self.cores
        return graph

    def _actions(self, steps: Reads | Rounds, rank: int) -> list[Action]:
        """All ranks have the same loops, so that their collectives meet."""
        if isinstance(steps, Rounds):
            actions = [action for inner in steps.steps for action in self._actions(inner, rank)]
            return repeated("steps", steps.times, actions)
        stage = rank // self.mesh.stage_ranks
        step, files = self.step_of_stage[stage], steps[self.mesh.replica_of(rank)]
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
