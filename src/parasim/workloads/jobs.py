"""`together`: several jobs on one network, from graphs or from the file that holds them."""

import json
import os
from collections.abc import Sequence
from typing import Annotated, Any

from parasim import limits
from parasim.errors import InputError, located
from parasim.graph.facts import facts_in
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs, check_graph, unpack, validate_graph_or_packed
from parasim.graph.together import Job, Together
from parasim.io.units import whole_number
from parasim.options import Flag, Options, Time, listed, read_by

_DEFAULT = "default"


def _one_each(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) else listed(given)


def _unless_default(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() in ("", _DEFAULT) else value


def _placement(given: Any) -> str | list[int] | None:
    if isinstance(given, str | os.PathLike | None):
        return _unless_default(given and os.fspath(given))
    if isinstance(given, int):
        raise InputError(f"each job needs a name, a file or a list of positions of its own, not {given!r}")
    return [whole_number("a position", each, least=0) for each in listed(given)]


def _name(given: Any) -> str:
    if not (name := str(given).strip()) or not name.isprintable():
        raise InputError(f"{given!r} cannot name a job: it must be one line of text")
    return name


def _each(item: Any, written_as: Any, flag: Flag) -> Any:
    return Annotated[list[item], read_by(_one_each, written_as | list[written_as]), flag]


_Starts: Any = _each(Time, float | str, Flag("TIME", "--start", repeatable=True))
_Placements: Any = _each(
    Annotated[Any, read_by(_placement)], str | list[int] | None, Flag("NAME|FILE", repeatable=True)
)
_Algorithms: Any = _each(Annotated[Any, read_by(_unless_default)], str | None, Flag("LABEL", repeatable=True))
_Names: Any = _each(Annotated[str, read_by(_name)], str, Flag("NAME", "--name", repeatable=True))


class JobOptions(Options):
    """Each option has a value for each job. A single value holds for all."""

    start_s: _Starts | None = None
    """When the job starts. By default, at 0."""
    placement: _Placements | None = None
    """Where it runs among the positions that are still free, or `default` for the system's placement."""
    algorithm: _Algorithms | None = None
    """What lowers its collectives, or `default` for the run's."""
    names: _Names | None = None
    """What results call it. By default `job 1`, `job 2` and so on."""

    def of_jobs(self, count: int) -> list[tuple[Any, ...]]:
        """The fields of each Job after its graph."""
        if not count:
            raise InputError("jobs: the list is empty")
        limits.check_limit("jobs", count, limits.MAX_JOBS)
        columns = []
        numbered = [f"job {number + 1}" for number in range(count)]
        for name, default in (
            ("names", numbered),
            ("start_s", [0.0]),
            ("placement", [None]),
            ("algorithm", [None]),
        ):
            values = default if getattr(self, name) is None else getattr(self, name)
            if len(values) not in (1, count):
                raise InputError(f"{name}: there are {count} jobs, but {len(values)} values")
            columns.append(values * (count // len(values)))
        if len(set(columns[0])) < count:
            raise InputError("names: each job needs a name of its own")
        return list(zip(*columns, strict=True))


def together(
    jobs: Sequence[Graph | RankGraphs],
    start_s: Any = None,
    *,
    placement: Any = None,
    algorithm: Any = None,
    names: Any = None,
) -> Together:
    """Several jobs on one network. Each job's ranks follow those of the one before.

    Each option is a list with a value for each job, or one value for all:

    - `start_s`: When the job starts. By default, at 0.
    - `placement`: linear, random, random-nodes, a file or a list of positions. None is the system's placement.
    - `algorithm`: What lowers its collectives, as in `simulate`. None is the run's.
    - `names`: What results call it.

    `Result.jobs` then gives each job's time, and its slowdown against running alone.
    """
    if not isinstance(jobs, Sequence) or isinstance(jobs, str):
        raise InputError(f"jobs: expected a list of graphs, not {jobs!r:.60}")
    options = JobOptions(start_s=start_s, placement=placement, algorithm=algorithm, names=names)
    made = [Job(graph, *settings) for graph, settings in zip(jobs, options.of_jobs(len(jobs)), strict=True)]
    for job in made:
        with located(job.name):
            if isinstance(job.graph, Together):
                raise InputError("it is several jobs itself. Put all jobs in one list")
            check_graph(job.graph)
    return Together(made)


def unpack_jobs(packed: Graph) -> Together:
    """The reverse of `Together.packed`."""
    rows = []
    for number, holder in enumerate(packed.entry.instructions, start=1):
        try:
            title, processor_id, name, start_s, placement, algorithm = json.loads(holder.name)
            (entry,) = holder.subroutines
            title, facts = facts_in(title)
            graph = Graph(title, entry, whole_number("its rank", processor_id, least=-1), facts)
        except (ValueError, TypeError, RecursionError):
            raise InputError(
                f"the settings of job {number}, in its instruction's name, are damaged"
            ) from None
        with located(f"job {number}"):
            validate_graph_or_packed(graph)
        rows.append((unpack(graph) or graph, start_s, placement, algorithm, name))
    graphs, starts, placements, algorithms, names = zip(*rows, strict=True)
    return together(graphs, starts, placement=placements, algorithm=algorithms, names=names)
