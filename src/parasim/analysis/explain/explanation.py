"""Simulating with a trace, and writing what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parasim import limits
from parasim.analysis.explain.critical_path import Step, by_instruction, critical_path
from parasim.analysis.explain.executions import Executions
from parasim.analysis.explain.links import LinkLoad, link_loads, position_names
from parasim.analysis.explain.pipeline import Pass, draw_pipeline, passes_of
from parasim.analysis.explain.time_split import time_split
from parasim.analysis.explain.timeline import write_timeline
from parasim.arrays import FloatArray
from parasim.engines import default_engine, run_program, with_every_rank
from parasim.engines.result import Result
from parasim.graph.facts import StepFacts
from parasim.system.system import System
from parasim.translation.classes import ClassPlan
from parasim.translation.program import Program

_PATH_COLUMNS = ("instruction", "opcode", "activity", "steps", "total_s", "share", "delaying_others_s")


@dataclass(frozen=True, eq=False)
class Explanation:
    system: System
    result: Result
    executions: Executions
    split: dict[str, FloatArray]
    path: list[Step]
    links: list[LinkLoad]
    passes: list[Pass]


def explain(
    program: ClassPlan | Program,
    system: System,
    engine: str | None = None,
    seed: int = 1,
    time_limit_s: float | None = None,
    facts: StepFacts | None = None,
) -> Explanation:
    if isinstance(program, ClassPlan):
        _check_executions(program.executions)  # before all ranks take their memory
        program = with_every_rank(program, engine or default_engine(system))
    _check_executions(program.executions().sum())
    result = run_program(program, system, engine, seed, progress=True, trace=True, time_limit_s=time_limit_s)
    run = Executions(result, system)
    return Explanation(
        system,
        result,
        run,
        time_split(result, run),
        critical_path(run),
        link_loads(result, system),
        passes_of(run, facts),
    )


def _check_executions(count: float) -> None:
    what = "executions of instructions to explain"
    limits.check_limit(what, count, limits.MAX_EXPLAINED_EXECUTIONS, at_least=True)


def write_files(
    explanation: Explanation, title: str, folder: Path, timeline_ranks: Sequence[int] | None = None
) -> tuple[list[Path], dict[str, Any]]:
    """Returns the files, and what the timeline shows."""
    import pandas as pd

    from parasim.analysis.explain.link_map import draw_link_map
    from parasim.study.results.table import write_csv

    names = ("timeline.json", "ranks.csv", "critical_path.csv", "links.csv", "links.png")
    timeline, ranks, path, links, picture = files = [folder / name for name in names]
    shown = write_timeline(
        explanation.executions, explanation.path, timeline, timeline_ranks, explanation.passes
    )
    result = explanation.result
    numbers = np.arange(len(result.finish_s))
    position = numbers if result.position is None else result.position
    write_csv(pd.DataFrame({"rank": numbers, "position": position, **explanation.split}), ranks)
    write_csv(pd.DataFrame(by_instruction(explanation.path), columns=_PATH_COLUMNS), path)
    pipeline = folder / "pipeline.png"
    pipeline.unlink(missing_ok=True)
    if explanation.passes:
        draw_pipeline(explanation.passes, result.finish_s.max(), title, pipeline)
        files.append(pipeline)
    if not explanation.links:
        links.unlink(missing_ok=True)  # those of an earlier run would pass for this one's
        picture.unlink(missing_ok=True)
        return [file for file in files if file not in (links, picture)], shown
    write_csv(pd.DataFrame(explanation.links), links)
    draw_link_map(
        explanation.links, explanation.system, position_names(result, explanation.system), title, picture
    )
    return files, shown
