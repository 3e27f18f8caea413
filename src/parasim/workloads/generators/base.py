'''What a generator of graphs provides. A new one is a subclass and a line in `registry.GENERATORS`.

    class Pause(Generator):
        """Every rank computes."""

        positional = ("ranks", "compute_s")

        ranks: Ranks
        compute_s: Time = 1e-6
        """For so long."""

        def graph(self) -> Graph: ...

A study fills in the options `ranks`, `size` and `processor`, where there are such, from its own lists. It builds
the model once with stand-ins for them, so a check that needs their values belongs in `graph`.
Then run `python -m parasim.study.config.schema`, which writes the config's schema and the stub for editors.
'''

from abc import abstractmethod
from collections.abc import Callable, Mapping
from inspect import Parameter, Signature, cleandoc, signature
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, model_validator

from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.options import Options, accepted_type


class Generator(Options):
    """The options of a workload. A label lists them in the order of the fields."""

    model_config = ConfigDict(validate_default=True)

    positional: ClassVar[tuple[str, ...]] = ()  # in Python; the others are keywords
    subject: ClassVar[str | None] = None  # the option that is the command's argument, and leads a label
    instead_of_ranks: ClassVar[str | None] = None  # an option that names the ranks by itself
    implied: ClassVar[tuple[tuple[str, Any], ...]] = ()  # options and values that a label leaves out

    @abstractmethod
    def graph(self) -> Graph | RankGraphs: ...

    @classmethod
    def takes_size(cls, options: Mapping[str, Any]) -> bool:
        """Whether a study's sizes apply, given the other options."""
        return "size" in cls.model_fields

    def files(self) -> list[Path]:
        """Those that `graph` reads."""
        return []

    @model_validator(mode="after")
    def _has_ranks_once(self) -> Self:
        if (other := self.instead_of_ranks) and bool(getattr(self, other)) == bool(dict(self)["ranks"]):
            raise InputError(f"give either ranks or {other}")
        return self

    @classmethod
    def function(cls, name: str) -> Callable[..., Graph | RankGraphs]:
        """From the options to the graph, with a signature and a docstring that list them."""
        fields = {key: cls.model_fields[key] for key in (*cls.positional, *cls.model_fields)}
        parameters = [
            Parameter(
                key,
                Parameter.POSITIONAL_OR_KEYWORD if key in cls.positional else Parameter.KEYWORD_ONLY,
                default=Parameter.empty if field.is_required() else field.default,
                annotation=accepted_type(field.rebuild_annotation()),
            )
            for key, field in fields.items()
        ]
        whole = Signature(parameters, return_annotation=signature(cls.graph).return_annotation)

        def generate(*values: Any, **options: Any) -> Graph | RankGraphs:
            return cls(**whole.bind_partial(*values).arguments, **options).graph()

        meanings = [f"- `{key}`: {field.description}" for key, field in fields.items()]
        generate.__doc__ = "\n".join(
            [cleandoc(cls.__doc__ or ""), "", "It gives a graph for `simulate`.", "", *meanings]
        )
        generate.__name__ = generate.__qualname__ = name
        generate.__module__ = "parasim.workloads"
        generate.__signature__ = whole  # type: ignore[attr-defined]
        return generate
