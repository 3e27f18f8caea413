"""The plans that are searched. An option that the user gave has that one value."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from math import gcd
from typing import Any

from parasim.errors import InputError
from parasim.workloads.training.dividing import divisors
from parasim.workloads.training.generator import Training
from parasim.workloads.training.options import SELECTIVE
from parasim.workloads.training.parallel.mesh import Mesh
from parasim.workloads.training.step import Step, split_of

Choices = dict[str, Any]  # values for the options of `train` that are SEARCHED
SEARCHED = (
    *("tensor_parallel", "sequence_parallel", "context_parallel", "pipeline_parallel", "virtual_stages"),
    *("expert_parallel", "expert_tensor_parallel", "batch", "zero", "recompute"),
)
_ANY_CHUNKS = 4  # more chunks a stage are tried only if they get equally many layers


class Space:
    """A plan is chosen in three rounds: `splits`, then `layouts`, then `chunk_counts` and `meshes`."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = {name: value for name, value in given.items() if value is not None}
        # The skew is checked against `expert_parallel`, which is not chosen yet.
        unskewed = Training(**{name: value for name, value in self.given.items() if name != "expert_skew"})
        skew = Training.read("expert_skew", self.given.get("expert_skew", 1))
        self.base = unskewed.model_copy(update={"expert_skew": skew})
        if not self.given.keys() & {"global_batch", "microbatches"}:
            self.given["global_batch"] = self.base.ranks * self.base.batch
            self.base = self.base.model_copy(update={"global_batch": self.given["global_batch"]})
        self.model, self.ranks = self.base.sized_model(), self.base.ranks
        self.refusal: InputError | None = None  # why the first plan that does not divide does not

    def step(self, choices: Choices) -> Step:
        options = self.base.model_copy(update=choices)
        return Step(self.model, self.ranks, options.processor, options)

    def training(self, choices: Choices) -> Training:
        return Training(**self.given | choices)

    def splits(self) -> Iterator[Choices]:
        """The ways to share a layer."""
        ways, has_experts = divisors(self.ranks), bool(getattr(self.model, "experts", 0))
        for tensor, context, expert in product(
            self._values("tensor_parallel", ways),
            self._values("context_parallel", ways),
            self._values("expert_parallel", ways if has_experts else [1]),
        ):
            of_experts = {1, gcd(tensor, self.ranks // expert)} if has_experts else {1}
            for is_sequence, expert_tensor in product(
                self._values("sequence_parallel", [True, False] if tensor > 1 else [False]),
                self._values("expert_tensor_parallel", sorted(of_experts)),
            ):
                choices = {
                    "tensor_parallel": tensor,
                    "sequence_parallel": is_sequence,
                    "context_parallel": context,
                    "expert_parallel": expert,
                    "expert_tensor_parallel": expert_tensor,
                }
                options = self.base.model_copy(update=choices)
                try:
                    Mesh.of(self.ranks, options)
                    self.model.split(split_of(options, expert_tensor))
                except InputError as error:
                    self.refusal = self.refusal or error
                else:
                    yield choices

    def layouts(self, split: Choices, layers: int) -> Iterator[tuple[Choices, int]]:
        """With the stages, the batch and the recomputation. Each comes with its count of microbatches."""
        replica = split["tensor_parallel"] * split["context_parallel"]
        total, count = self.base.global_batch, self.base.microbatches
        for stages in self._values("pipeline_parallel", divisors(self.ranks // replica)):
            replicas = self.ranks // (replica * stages)
            if stages > layers or (total or 0) % replicas:
                continue
            for batch in self._values("batch", divisors(total // replicas) if total else [1]):
                microbatches = total // (replicas * batch) if total else count or 1
                if (total or 0) % (replicas * batch) == 0 and count in (None, microbatches):
                    for recompute in self._values("recompute", [False, SELECTIVE, True]):
                        own = {"pipeline_parallel": stages, "batch": batch, "recompute": recompute}
                        yield split | own, microbatches

    def chunk_counts(self, stages: int, microbatches: int, layers: int) -> list[int]:
        """The values of `virtual_stages`. `layers` counts the embedding and the head."""
        if stages == 1:
            return self._values("virtual_stages", [1])
        counts = range(1, layers // stages + 1)
        tried = (
            each
            for each in counts
            if each <= _ANY_CHUNKS or 0 in (layers % (each * stages), (layers - 2) % (each * stages))
        )
        may_interleave = microbatches % stages == 0 and self.base.schedule == "1f1b"
        return [
            each
            for each in self._values("virtual_stages", tried)
            if each in counts and (each == 1 or may_interleave)
        ]

    def meshes(self, layout: Choices) -> dict[int, Mesh]:
        """By the value of `zero`."""
        shares_weights = self.ranks > layout["tensor_parallel"] * layout["pipeline_parallel"]
        zero_stages = {None: range(4), 1: range(3)}.get(self.base.shards, [3])  # type: ignore[arg-type]
        found = {}
        for zero in self._values("zero", zero_stages):
            with suppress(InputError):
                found[zero] = Mesh.of(self.ranks, self.base.model_copy(update=layout | {"zero": zero}))
            if found and not shares_weights and layout["expert_tensor_parallel"] == layout["tensor_parallel"]:
                break
        return found

    def why_none_divides(self) -> InputError:
        """The refusal of the plan with no parallelism but that which was given."""
        try:
            self.step({})
        except InputError as error:
            return error
        return self.refusal or InputError("the options that are given leave none")

    def _values(self, name: str, free: Iterable[Any]) -> list[Any]:
        return [getattr(self.base, name)] if name in self.given else list(free)
