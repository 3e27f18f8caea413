"""The kind `together`: several jobs, each a workload of any other kind."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import PlainSerializer, PlainValidator, create_model, model_validator

from parasim.errors import InputError, located
from parasim.graph.together import Together
from parasim.options import Options, Ranks, Size
from parasim.study.config.workload_kinds.base import Workload, keys_of
from parasim.workloads.jobs import JobOptions, together
from parasim.workloads.processors import Processor

if TYPE_CHECKING:
    _WithOptions = Workload
else:
    _WithOptions = create_model("_WithOptions", __base__=Workload, **keys_of(JobOptions, "names"))


class _Share(Options):
    """What a job may have in place of the study's lists."""

    ranks: Ranks | None = None
    size: Size | None = None


@dataclass(init=False)
class _Job:
    """An entry of `workloads` that stands for one workload, with its `ranks` and its `size`."""

    workload: Workload
    share: _Share

    def __init__(self, entry: Any) -> None:
        from parasim.study.config.workload_kinds import parse_workloads

        given = dict(entry) if isinstance(entry, dict) else {}
        if beside := [key for key in given if key in JobOptions.model_fields]:
            raise InputError(f"give {beside[0]} beside `jobs`, as a list with a value for each job")
        self.share = _Share(**{key: given.pop(key) for key in _Share.model_fields if key in given})
        workloads = parse_workloads(given or entry)
        self.workload = next(iter(workloads))
        if len(workloads) > 1:
            raise InputError(
                "a job's own options cannot be swept. Write an entry of `workloads` for each value"
            )
        if self.workload.kind == "together":
            raise InputError("a job cannot be several jobs itself. Put all jobs in one list")
        if dict(self.workload).get("plan"):
            raise InputError("a job cannot search its plan. Give it the plan that `parasim plan` finds")
        if self.share.size is not None and not self.workload.takes_size:
            raise InputError(f"size does not apply to {self.workload.label()}, whose sizes are its own")

    def written(self) -> dict[str, Any]:
        return (
            self.workload.written() | {"name": self.workload.name} | self.share.model_dump(exclude_none=True)
        )

    def label(self) -> str:
        """Without `=`, which would mark an option of the whole workload."""
        return self.workload.name or self.share.describe(self.workload.label()).replace("=", ":")

    def own_ranks(self, processor: Processor | None) -> int | None:
        return self.share.ranks or self.workload.own_ranks(processor)


_JobEntry = Annotated[
    Any,
    PlainValidator(_Job, json_schema_input_type=str | dict[str, Any]),
    PlainSerializer(_Job.written),
]


def _word(value: Any) -> str:
    """A job's setting in a label. As in the job's own, `=` would mark an option of the whole workload."""
    return "default" if value is None else str(value).replace("=", ":")


class Jobs(_WithOptions):
    """Several jobs on one network (docs/neighbours.md). A list of lists is swept."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["together"]
    jobs: list[_JobEntry]
    """Workloads. Each may have `ranks` and a `size`. Those without ranks get equal parts of what is left."""

    @model_validator(mode="after")
    def _has_values_for_each_job(self) -> Self:
        options = JobOptions(**self._options())
        options.of_jobs(len(self.jobs))
        if others := [each for each in options.algorithm or () if not isinstance(each, str | None)]:
            raise InputError(f"algorithm: a job's is a label such as `nccl algo=ring`, not {others[0]!r}")
        return self

    @classmethod
    def swept(cls, given: Any) -> dict[str, list[Any]]:
        def is_a_list_for_all_jobs(key: str, value: Any) -> bool:
            are_positions = key == "placement" and isinstance(value, list) and int in map(type, value)
            return isinstance(value, list) and not are_positions

        return {
            key: values
            for key, values in given.items()
            if key in cls.model_fields and isinstance(values, list) and values
            if all(is_a_list_for_all_jobs(key, each) for each in values)
        }

    @property
    def takes_size(self) -> bool:
        return any(job.workload.takes_size and job.share.size is None for job in self.jobs)

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Together:
        own = [job.own_ranks(processor) for job in self.jobs]
        left = ranks - sum(filter(None, own))
        if None in own and left < own.count(None):
            raise InputError(f"the system's {ranks} ranks are too few for all jobs. Give each its `ranks`")
        graphs = []
        for job, count in zip(self.jobs, own, strict=True):
            with located(job.label()):
                workload, own_size = job.workload, size if job.share.size is None else job.share.size
                graph = workload.build(
                    count or left // own.count(None),
                    own_size if workload.takes_size else None,
                    processor if workload.takes_processor else None,
                )
                if job.share.ranks not in (None, graph.ranks):
                    raise InputError(f"it has {graph.ranks} ranks of its own, not {job.share.ranks}")
                graphs.append(graph)
        return together(graphs, **self._options())

    def own_ranks(self, processor: Processor | None) -> int | None:
        own = [job.own_ranks(processor) for job in self.jobs]
        return sum(filter(None, own)) if all(own) else None

    def files(self) -> list[Path]:
        return [path for job in self.jobs for path in job.workload.files()]

    def fingerprint(self) -> list[str]:
        return [each for job in self.jobs for each in job.workload.fingerprint()]

    def default_name(self, *left_out: str) -> str:
        options = self.model_dump(exclude_defaults=True, exclude={"kind", "name", "jobs", *left_out})
        settings = [f"{key}={','.join(map(_word, values))}" for key, values in options.items()]
        return " ".join([" + ".join(job.label() for job in self.jobs), *settings])

    def _options(self) -> dict[str, Any]:
        names = [job.workload.name or f"job {number}" for number, job in enumerate(self.jobs, start=1)]
        return {key: dict(self).get(key) for key in JobOptions.model_fields} | {"names": names}
