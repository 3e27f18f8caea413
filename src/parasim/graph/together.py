"""Several jobs on one network. Each keeps its own graph, whose ranks count from 0."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from parasim import limits
from parasim.errors import InputError, warn
from parasim.graph.builder import Builder
from parasim.graph.facts import name_with
from parasim.graph.individualise import individualise
from parasim.graph.ir import Graph, Subroutine
from parasim.graph.rank_graphs import RankGraphs, pack
from parasim.io.overview import Table, as_html
from parasim.io.units import format_time

# Holds one job in a file of them all. It is no opcode of ParaGraph's, so other readers refuse the file.
JOB_OPCODE = "job-v1"


class Job(NamedTuple):
    graph: Graph | RankGraphs
    name: str
    start_s: float = 0.0
    placement: str | list[int] | None = None  # by default the system's
    algorithm: Any = None  # a label. By default the run's

    @property
    def rank_ids(self) -> Sequence[int]:
        if isinstance(self.graph, RankGraphs):
            return list(self.graph)
        return range(self.graph.ranks) if self.graph.is_composite else self.graph.rank_ids


class Together(RankGraphs):
    """Each job's ranks follow those of the one before.

    What reads it as plain graphs, one a rank, gets each job's start as a delay, and is told what those cannot hold.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = tuple(jobs)
        *self.first_ranks, ranks = accumulate((job.graph.ranks for job in jobs), initial=0)
        limits.check_limit("ranks", ranks, limits.MAX_RANKS)
        numbered = zip(self.first_ranks, jobs, strict=True)
        super().__init__((first + rank for first, job in numbered for rank in job.rank_ids), self._plain)

    @property
    def job_ranks(self) -> list[range]:
        return list(map(range, self.first_ranks, [*self.first_ranks[1:], self.ranks]))

    def packed(self) -> Graph:
        """For a file. A job's holder has the job's settings for its name, in JSON."""
        build, holders = Builder(), []
        for job in self.jobs:
            if not isinstance(job.algorithm, str | None):
                raise InputError(f"{job.name}: a file keeps only an algorithm's label, as in my_ring.py:ring")
            graph = job.graph if isinstance(job.graph, Graph) else pack(job.graph)
            settings = [name_with(graph.name, graph.facts), graph.processor_id, *job[1:]]
            holders.append(build.instruction(json.dumps(settings), JOB_OPCODE, subroutines=(graph.entry,)))
        return Graph("jobs", Subroutine("jobs", holders[-1].id, holders))

    def refuse_own(self, *settings: str) -> None:
        for job in self.jobs:
            if own := [name for name in settings if getattr(job, name) is not None]:
                raise InputError(
                    f"{job.name} has its own {own[0]}, which a graph a rank cannot hold. Keep the jobs in one "
                    f".pb or .textproto file, or give the {own[0]} to the run instead"
                )

    def _repr_html_(self) -> str:
        rows = [
            (job.name, f"{ranks[0]}-{ranks[-1]}", format_time(job.start_s))
            for job, ranks in zip(self.jobs, self.job_ranks, strict=True)
        ]
        return as_html("Jobs on one network", [Table(("job", "ranks", "start"), rows)])

    @cached_property
    def _jobs_as_plain(self) -> tuple[Job, ...]:
        self.refuse_own("placement", "algorithm")
        warn(
            "as a graph a rank, the jobs become one: a run gives no time for each, a later start counts as "
            "computation, and all ranks get as many cores as any job needs"
        )
        return self.jobs

    def _plain(self, rank: int) -> Graph:
        number = bisect_right(self.first_ranks, rank) - 1
        job, first = self._jobs_as_plain[number], self.first_ranks[number]
        source = job.graph if isinstance(job.graph, Graph) else job.graph[rank - first]
        graph = replace(individualise(source, rank - first), processor_id=rank)
        instructions = list(graph.entry.walk())
        for each in instructions:
            each.groups = tuple(tuple(first + member for member in group) for group in each.groups)
        if job.start_s:
            build = Builder(first_id=max(each.id for each in instructions) + 1)
            start = build.instruction(f"start of {job.name}", "delay", seconds=job.start_s)
            for each in graph.entry.instructions:
                each.operand_ids = each.operand_ids or (start.id,)
            graph.entry.instructions.insert(0, start)
        return graph
