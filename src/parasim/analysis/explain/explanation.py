"""`parasim.explain`: simulating with a trace, and what that shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parasim import limits
from parasim.analysis.explain.critical_path import Step, by_instruction, critical_path
from parasim.analysis.explain.executions import Executions
from parasim.analysis.explain.links import LinkLoad, link_loads, position_names, shared_links
from parasim.analysis.explain.overview import overview_of
from parasim.analysis.explain.pipeline import Pass, passes_of, pipeline_chart
from parasim.analysis.explain.time_split import time_split
from parasim.analysis.explain.timeline import write_timeline
from parasim.api import Faults, prepare, real_time_limit
from parasim.arrays import FloatArray
from parasim.engines import default_engine, engine_name, run_program, with_every_rank
from parasim.engines.result import Result
from parasim.errors import InputError
from parasim.graph.facts import StepFacts
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.io.files import PathLike, check_path, replacing
from parasim.io.overview import as_html
from parasim.io.rank_list import parse_ranks
from parasim.io.units import whole_number
from parasim.system.loading import SystemSource
from parasim.system.system import System
from parasim.translation.classes import ClassPlan
from parasim.translation.config import Label
from parasim.translation.program import Program

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PATH_COLUMNS = ("instruction", "opcode", "activity", "steps", "total_s", "share", "delaying_others_s")


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Where the time of a run went. `explain` describes what is public."""

    title: str
    system: System
    result: Result
    executions: Executions
    split: dict[str, FloatArray]
    path: list[Step]
    links: list[LinkLoad]
    passes: list[Pass]
    meetings: list[dict[str, Any]]  # of jobs, on links

    def by_rank(self) -> "pd.DataFrame":
        """The rows of ranks.csv."""
        return self.result.by_rank()[["rank", "position"]].assign(**self.split)

    def by_link(self) -> "pd.DataFrame":
        """The rows of links.csv."""
        import pandas as pd

        return pd.DataFrame(self.links, columns=LinkLoad._fields)

    def critical_path(self) -> "pd.DataFrame":
        """The rows of critical_path.csv."""
        import pandas as pd

        return pd.DataFrame(by_instruction(self.path), columns=_PATH_COLUMNS)

    def shared_links(self) -> "pd.DataFrame":
        """The rows of shared_links.csv."""
        import pandas as pd

        return pd.DataFrame(self.meetings, columns=["link", "job", "bytes", "busy_s"])

    def link_figure(self) -> "Figure":
        """The topology with the load on each link."""
        from parasim.analysis.explain.link_map import link_map

        if not self.links:
            raise InputError(f"the {self.result.engine} engine has no links to draw")
        return link_map(self.links, self.system, position_names(self.result, self.system), self.title)

    def pipeline_figure(self) -> "Figure":
        """The passes of each stage of a training step."""
        if not self.passes:
            raise InputError("only a training step with pipeline_parallel above 1 has a pipeline to draw")
        return pipeline_chart(self.passes, self.result.finish_s.max(), self.title)

    def write(self, folder: PathLike, timeline_ranks: Iterable[int] | str | None = None) -> list[Path]:
        """Write the timeline, the tables and the figures, and give their paths."""
        check_path("folder", folder)
        ranks = ranks_to_show(timeline_ranks, len(self.result.finish_s), "timeline_ranks")
        return write_files(self, Path(folder), ranks)[0]

    def __repr__(self) -> str:
        return f"<Explanation of {self.title}>"

    def _repr_html_(self) -> str:
        return as_html("Explanation", overview_of(self))


def explain(
    graph: Graph | RankGraphs,
    system: SystemSource,
    algorithm: Label | None = None,
    *,
    translation: Mapping[str, Any] | PathLike | None = None,
    engine: str | None = None,
    seed: int = 1,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = False,
    time_limit_s: float | str | None = None,
    faults: Faults = None,
) -> Explanation:
    """Simulate `graph` on `system` with a trace, and show where the time went.

    The arguments are those of `simulate`, and so are the numbers. The explanation that it gives has:

    - `result`: the `Result`.
    - `by_rank()`: a DataFrame of `rank`, `position`, `finish_s`, `compute_s`, `input_s` and
      `exposed_communication_s`. The last is split into `transfer_s`, while a message was on its way to the rank,
      and `waiting_s`, while none had been sent.
    - `by_link()`: a DataFrame with a row for each direction of each link, the busiest first: `link`, `source`,
      `target`, `bytes`, `capacity_bytes_per_s` and `utilisation`. It is empty on the analytic engine.
    - `critical_path()`: a DataFrame of the work that decided the finish time, the longest first: `instruction`,
      `opcode`, `activity`, `steps`, `total_s`, `share` and `delaying_others_s`.
    - `shared_links()`: for `workloads.together`, a DataFrame with a row for each job on each link that another
      job uses while it runs: `link`, `job`, `bytes` and `busy_s`.
    - `link_figure()`: a Matplotlib figure of the topology with the load on each link.
    - `pipeline_figure()`: one of the stages' passes, for a training step with a pipeline.
    - `write(folder, timeline_ranks=None)`: writes all of these and `timeline.json`, for Perfetto, and gives
      the paths. The timeline shows `timeline_ranks`, or else as many ranks as fit.
    """
    engine = None if engine is None else engine_name(engine)
    limit_s = real_time_limit(time_limit_s)
    target, _, program = prepare(graph, system, algorithm, translation, overrides, seed, engine, faults)
    details = ", ".join(dict.fromkeys([*program.algorithms.values(), engine or default_engine(target)]))
    title = f"{program.ranks:,} ranks on {target.name} ({details}), seed {seed}"
    return explain_program(program, target, engine, seed, limit_s, graph.facts, title, progress)


def explain_program(
    program: ClassPlan | Program,
    system: System,
    engine: str | None = None,
    seed: int = 1,
    time_limit_s: float | None = None,
    facts: StepFacts | None = None,
    title: str = "",
    progress: bool = True,
) -> Explanation:
    if isinstance(program, ClassPlan):
        _check_executions(program.executions)  # before all ranks take their memory
        program = with_every_rank(program, engine or default_engine(system))
    _check_executions(program.executions().sum())
    result = run_program(
        program, system, engine, seed, progress, trace=True, time_limit_s=time_limit_s, facts=facts
    )
    run = Executions(result, system)
    return Explanation(
        title,
        system,
        result,
        run,
        time_split(result, run),
        critical_path(run),
        link_loads(result, system),
        passes_of(run, facts),
        shared_links(result, system),
    )


def _check_executions(count: float) -> None:
    what = "executions of instructions to explain"
    limits.check_limit(what, count, limits.MAX_EXPLAINED_EXECUTIONS, at_least=True)


def ranks_to_show(given: Iterable[int] | str | None, count: int, option: str) -> list[int] | None:
    """From numbers, or from text such as 0,2,4-7."""
    if given is None:
        return None
    if isinstance(given, str):
        ranks = parse_ranks(given, option)
    else:
        listed = given if isinstance(given, Iterable) else [given]
        ranks = sorted({whole_number(option, rank, least=0) for rank in listed})
    if not (ranks and max(ranks) < count):
        raise InputError(f"{option}: name some of the ranks 0 to {count - 1}")
    return ranks


def write_files(
    explanation: Explanation, folder: Path, timeline_ranks: list[int] | None = None
) -> tuple[list[Path], dict[str, Any]]:
    """Returns the files, and what the timeline shows."""
    from parasim.study.results.table import write_csv

    files = [folder / "timeline.json"]
    shown = write_timeline(
        explanation.executions, explanation.path, files[0], timeline_ranks, explanation.passes
    )

    def write(name: str, content: Any, dpi: int = 0) -> None:
        files.append(folder / name)
        if dpi:
            with replacing(folder / name) as scratch:
                content.savefig(scratch, dpi=dpi)
        else:
            write_csv(content, folder / name)

    write("ranks.csv", explanation.by_rank())
    write("critical_path.csv", explanation.critical_path())
    for name in ("links.csv", "links.png", "pipeline.png", "shared_links.csv"):
        (folder / name).unlink(missing_ok=True)  # those of an earlier run would pass for this one's
    if explanation.links:
        write("links.csv", explanation.by_link())
        write("links.png", explanation.link_figure(), dpi=130)
    if explanation.passes:
        write("pipeline.png", explanation.pipeline_figure(), dpi=160)
    if explanation.result.jobs:
        write("shared_links.csv", explanation.shared_links())
    return files, shown
