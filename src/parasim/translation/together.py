"""The programs of several jobs as one. Each job is lowered by itself, with its own algorithm and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from parasim.graph.facts import StepFacts
from parasim.graph.together import Together
from parasim.translation.activities import attach
from parasim.translation.in_network import handovers
from parasim.translation.program import Kind, Origin, Program, ProgramBuilder

START = "start"  # the opcode of the origin of a job's wait for its start


class LoweredJob(NamedTuple):
    name: str
    ranks: range
    start_s: float
    cores: int
    algorithms: dict[str, str]
    facts: StepFacts | None


@dataclass(eq=False, kw_only=True)
class JointProgram(Program):
    """It holds for one system and one seed, which have placed the jobs. Its node r is an idle one of rank r."""

    jobs: Sequence[LoweredJob]
    placement: list[int]

    def running(self, *jobs: LoweredJob) -> Program:
        """With the other jobs' ranks idle. Their nodes stay, so that what a seed draws for a node stays too."""
        entries, exits = np.tile(np.arange(self.ranks, dtype=np.int32), (2, 1))
        for ranks in (job.ranks for job in jobs):
            entries[ranks], exits[ranks] = self.entries[ranks], self.exits[ranks]
        program = Program(**{field.name: getattr(self, field.name) for field in fields(Program)})
        return replace(program, entries=entries, exits=exits)


def joined(together: Together, programs: Sequence[Program], placement: list[int]) -> JointProgram:
    builder = ProgramBuilder()
    builder.add(Kind.JOIN, np.arange(together.ranks))
    origins: list[Origin] = []
    jobs, entries, exits, tables, resources = [], [], [], [], 0
    for job, own_ranks, program in zip(together.jobs, together.job_ranks, programs, strict=True):
        ranks = np.array([own_ranks], np.int32)
        entries.append(builder.add(Kind.JOIN, ranks[0]))
        starts = builder.add(Kind.JOIN, ranks[0], origin=len(origins), seconds=job.start_s)
        origins.append(Origin(f"start of {job.name}", START, 0, -1, 1.0))

        # Resources and in-network collectives go by numbers, which no two jobs may share.
        parameter, is_claim = program.parameter.copy(), np.isin(program.kind, (Kind.ACQUIRE, Kind.RELEASE))
        parameter[is_claim] += resources
        resources = int(parameter[is_claim].max(initial=resources - 1)) + 1
        parameter[handovers(program)] += builder.size
        first = len(origins)
        origin = np.where(program.origin < 0, -1, first + program.origin)
        origins += [
            each._replace(
                name=f"{job.name}: {each.name}", parent=-1 if each.parent < 0 else first + each.parent
            )
            for each in program.origins
        ]

        copy = builder.stamp(program, ranks, origin=origin, parameter=parameter)
        builder.link(entries[-1], starts)
        builder.link(starts, copy.entries)
        exits.append(copy.exits.ravel())
        tables.append(program.activities.stamped(copy.first_nodes, ranks))
        facts = job.graph.facts if job.graph.facts and job.graph.facts.ranks == program.ranks else None
        jobs.append(LoweredJob(job.name, own_ranks, job.start_s, program.cores, program.algorithms, facts))

    whole = builder.finish(np.concatenate(entries), np.concatenate(exits))
    attach(whole, tables)
    whole.origins, whole.cores = origins, max(job.cores for job in jobs)
    whole.algorithms = {
        opcode: ", ".join(dict.fromkeys(job.algorithms[opcode] for job in jobs if opcode in job.algorithms))
        for each in jobs
        for opcode in each.algorithms
    }
    return JointProgram(**vars(whole), jobs=jobs, placement=placement)
