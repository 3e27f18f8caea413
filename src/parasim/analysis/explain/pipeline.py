"""A pipeline as people draw it: a row for each stage, with its passes numbered by microbatch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parasim.analysis.explain.executions import Executions
from parasim.graph.facts import Pipeline, StepFacts
from parasim.translation.program import Kind
from parasim.workloads.training.passes import axis_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_IS_FORWARD = {"forward": True, "recompute": False, "backward": False}
_WIDTH_INCHES, _ROW_INCHES, _DIGIT_INCHES = 11, 0.3, 0.055


class Pass(NamedTuple):
    """From its first computation to the end of its last."""

    stage: int
    is_forward: bool
    microbatch: int  # from 1
    chunk: int
    start_s: float
    end_s: float


@dataclass
class _Span:
    is_forward: bool
    start_s: float
    end_s: float
    compute_s: float = 0.0


def passes_of(run: Executions, facts: StepFacts | None) -> list[Pass]:
    """Those of the first rank of each stage. Empty unless the workload is a pipeline."""
    if not facts or facts.ranks != run.ranks or facts.pipeline.stages == 1:
        return []
    stages, chunks, microbatches, *_ = facts.pipeline
    passes = []
    for stage in range(stages):
        counts = {True: 0, False: 0}
        for span in _spans(run, stage * facts.ranks // stages, facts.pipeline):
            # A stage takes as many microbatches as there are stages through each of its chunks in turn.
            turn, place = divmod(counts[span.is_forward] % (microbatches * chunks), stages)
            microbatch, chunk = turn // chunks * stages + place + 1, turn % chunks
            chunk = chunk if span.is_forward else chunks - 1 - chunk
            passes.append(Pass(stage, span.is_forward, microbatch, chunk, span.start_s, span.end_s))
            counts[span.is_forward] += 1
    return passes


def _spans(run: Executions, rank: int, pipeline: Pipeline) -> list[_Span]:
    """A pass ends at a message between stages, or where the direction changes."""
    spans: list[_Span] = []
    is_open, joined = False, []
    for directions, start_s, end_s in _work(run, rank):
        if not directions:
            is_open = False
            continue
        if not is_open or spans[-1].is_forward != directions[0]:
            spans.append(_Span(directions[0], start_s, end_s))
        spans[-1].end_s, is_open = end_s, True
        if directions[0] == directions[-1]:
            spans[-1].compute_s += end_s - start_s
        else:
            spans.append(_Span(directions[-1], start_s, end_s))
            joined.append(spans[-2:])
    # Where the pipeline turns, one instruction holds the end of a pass and the start of the next.
    for before, after in joined:
        if before.is_forward:
            border_s = after.start_s + pipeline.last_forward_s - before.compute_s
        else:
            border_s = before.end_s - pipeline.first_forward_s + after.compute_s
        before.end_s = after.start_s = min(max(border_s, after.start_s), before.end_s)
    return spans


def _work(run: Executions, rank: int) -> Iterator[tuple[list[bool], float, float]]:
    """The rank's computations with the directions that their names tell, and its messages with none."""
    (rows,) = np.nonzero((run.rank == rank) & np.isin(run.kind, (Kind.DELAY, Kind.SEND, Kind.RECV)))
    for row in rows.tolist():
        name, opcode = run.name(row)
        times = run.started[row] / run.trace.units_per_second, run.acted[row] / run.trace.units_per_second
        if opcode in ("send", "recv") and axis_of(name):
            yield [], *times
        elif opcode == "delay":
            verbs = (part.partition(" ")[0] for part in name.split(" to "))
            if directions := [_IS_FORWARD[verb] for verb in verbs if verb in _IS_FORWARD]:
                yield directions, *times


def pipeline_chart(passes: list[Pass], end_s: float, title: str) -> "Figure":
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch

    from parasim.report.figures.axes import colour, wrapped
    from parasim.report.figures.output import StyledFigure
    from parasim.report.figures.scales import Quantity

    stages, chunks = (1 + max(getattr(each, name) for each in passes) for name in ("stage", "chunk"))
    time = Quantity.of("Time", "s", [end_s])

    def shade(is_forward: bool, chunk: int) -> tuple[float, float, float]:
        whiteness = 0.35 + 0.45 * chunk / max(chunks - 1, 1)
        red, green, blue = np.array(to_rgb(colour(0 if is_forward else 2))) * (1 - whiteness) + whiteness
        return red, green, blue

    figure = StyledFigure(figsize=(_WIDTH_INCHES, 1.4 + _ROW_INCHES * stages), layout="constrained")
    axes = figure.subplots()
    for stage in range(stages):
        own = [each for each in passes if each.stage == stage]
        spans = [(each.start_s / time.unit, (each.end_s - each.start_s) / time.unit) for each in own]
        shades = [shade(each.is_forward, each.chunk) for each in own]
        axes.broken_barh(spans, (stage - 0.45, 0.9), facecolors=shades, edgecolor="white", linewidth=0.3)
        for each, (start, length) in zip(own, spans, strict=True):
            if length * time.unit / end_s * _WIDTH_INCHES > _DIGIT_INCHES * len(str(each.microbatch)):
                axes.text(start + length / 2, stage, str(each.microbatch), ha="center", va="center", size=6)
    axes.set(xlim=(0, end_s / time.unit), ylim=(stages - 0.5, -0.5), xlabel=time.label)
    axes.set_yticks(range(stages), [f"stage {stage}" for stage in range(stages)])
    axes.set_title(wrapped(title, 140), size=9, parse_math=False)
    names = {True: "forward", False: "backward"}
    note = "Numbers are microbatches" + ", and a stage's later chunks are paler" * (chunks > 1)
    handles = [Patch(color=shade(way, 0), label=name) for way, name in names.items()]
    handles.append(Patch(color="white", label=note))
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure
