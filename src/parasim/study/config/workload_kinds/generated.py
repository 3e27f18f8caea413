"""A kind of workload for each generator."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import create_model, model_validator

from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.study.config.workload_kinds.base import Workload, keys_of
from parasim.workloads.generators.base import Generator
from parasim.workloads.processors import Processor


class Generated(Workload):
    generator: ClassVar[type[Generator]]

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        """What needs no rank count is checked before any job starts."""
        self._with_stand_ins()
        return self

    @property
    def takes_size(self) -> bool:
        return self.generator.takes_size(dict(self))

    def files(self) -> list[Path]:
        return self._with_stand_ins().files()

    def build(self, ranks: int, size: float | None, processor: Processor | None) -> Graph | RankGraphs:
        return self._generator(ranks=ranks, size=size, processor=processor).graph()

    def default_name(self, *left_out: str) -> str:
        subject = self.generator.subject or "kind"
        implied = [name for name, value in self.generator.implied if getattr(self, name) == value]
        return self.describe(str(getattr(self, subject)), subject, *implied, *left_out)

    def _with_stand_ins(self) -> Generator:
        return self._generator(ranks=1, size=0.0 if self.takes_size else None, processor=None)

    def _generator(self, **of_study: Any) -> Generator:
        options = dict(self) | of_study
        if options.get(self.generator.instead_of_ranks or ""):
            del options["ranks"]
        return self.generator(**{name: options.get(name) for name in self.generator.model_fields})

    def own_ranks(self, processor: Processor | None) -> int | None:
        if not (self.files() or dict(self).get(self.generator.instead_of_ranks or "")):
            return None
        return (
            self._generator(ranks=None, size=1.0 if self.takes_size else None, processor=processor)
            .graph()
            .ranks
        )


def kind_of(name: str, generator: type[Generator], base: type[Generated]) -> type[Workload]:
    keys = {"kind": Literal[name], **keys_of(generator, "ranks", "size", "processor")}
    kind = create_model(generator.__name__, __base__=base, __doc__=generator.__doc__, **keys)
    kind.generator = generator
    kind.takes_processor = "processor" in generator.model_fields
    return kind
