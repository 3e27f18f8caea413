"""Training steps. The options are those of `parasim.workloads.train`."""

from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, create_model, model_validator

from parasim import workloads
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.study.config.sections import Count
from parasim.study.config.workload_kinds.base import Workload
from parasim.workloads.processors import Processor
from parasim.workloads.training.generator import DEFAULT_PROCESSOR
from parasim.workloads.training.models import SIZES, model_name
from parasim.workloads.training.options import TrainingOptions

_OPTIONS = {option.name: option for option in fields(TrainingOptions)}


def _field(name: str) -> tuple[Any, Any]:
    option = _OPTIONS[name]

    def read(value: Any) -> Any:
        return option.default if value is None else option.metadata["read"](value)

    validator = PlainValidator(read, json_schema_input_type=option.metadata["written_as"])
    return Annotated[Any, validator], Field(option.default, description=option.metadata["meaning"])


if TYPE_CHECKING:
    _WithOptions = Workload
else:
    _WithOptions = create_model(
        "_WithOptions",
        __base__=Workload,
        **{name: (Count | None, Field(None, description=meaning)) for name, meaning in SIZES.items()},
        **{name: _field(name) for name in _OPTIONS},
    )


class Training(_WithOptions):
    """Steps of training a model on all ranks of the system."""

    takes_processor: ClassVar[bool] = True

    kind: Literal["train"]
    model: Annotated[str, AfterValidator(model_name)]
    """A preset such as resnet50 or gpt2-small, or `transformer`."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        """What needs no rank count is checked before any job starts."""
        options = TrainingOptions.of({name: getattr(self, name) for name in _OPTIONS})
        workloads.model(self.model, **{name: getattr(self, name) for name in SIZES}).split(
            options.tensor_parallel
        )
        return self

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        options = self.model_dump(exclude={"kind", "name"})
        return workloads.train(ranks=ranks, processor=processor or DEFAULT_PROCESSOR, **options)

    def default_name(self) -> str:
        return self.describe(self.model, "model")
