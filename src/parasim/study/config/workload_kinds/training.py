"""The kind `train`, whose parallel plan may be left to a search."""

from typing import Annotated, Any

from parasim.options import one_of
from parasim.study.config.workload_kinds.generated import Generated
from parasim.workloads.generators.base import Generator


class Trained(Generated):
    plan: Annotated[str, one_of("best")] | None = None
    """With `best`, the options of the parallel plan that are not given are searched for each system."""

    def written(self) -> dict[str, Any]:
        """A search must know which options were given, even at their defaults."""
        return self.model_dump(mode="json", exclude={"name"}, exclude_unset=bool(self.plan))

    def _with_stand_ins(self) -> Generator:
        if self.plan:  # the most that it can be depends on the plan
            return self._generator(ranks=1, processor=None, expert_skew=None)
        return super()._with_stand_ins()
