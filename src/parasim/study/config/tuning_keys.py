"""The keys that the config's `tune` section has beside a sweep's lists."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from parasim.collectives.labels import label_text
from parasim.collectives.policy import PolicyKind
from parasim.errors import InputError
from parasim.io.units import whole_number
from parasim.io.yaml_document import typed
from parasim.options import GibPerS, Time
from parasim.study.config.sections import Count, Section


def _hyphenated(name: Any) -> Any:
    """Also from Apollo's spellings, such as DecisionTree."""
    if not isinstance(name, str):
        return name
    letters = "".join(filter(str.isalpha, name.lower()))
    names = {each.replace("-", ""): each for each in ("round-robin", "decision-tree", "random-forest")}
    return names.get(letters, letters)


def _budget(value: Any) -> Any:
    value = typed(value)
    if isinstance(value, str) and value.endswith("%"):
        percent = typed(value[:-1].strip())
        if isinstance(percent, int | float) and 0 < percent <= 100:
            return f"{percent}%"
    elif value is None or (isinstance(value, int | float) and value >= 1):
        return value and whole_number("the budget", value)
    raise InputError(f"expected a number of simulations, or a share of the grid such as 25%, not {value!r}")


_Name = BeforeValidator(_hyphenated)


class TuningKeys(Section):
    policy: Annotated[PolicyKind, _Name] = "decision-tree"
    """The kind of policy to learn."""
    choice: Annotated[str, AfterValidator(label_text)] | None = None
    """The algorithm of a static policy. By default, the one that is best on average."""
    max_depth: Annotated[Count, Field(le=1000)] | None = None
    """Of each tree. By default a tree grows until it fits."""
    trees: Annotated[Count, Field(le=1000)] = 10
    """In a random forest."""
    training_seed: Annotated[int, Field(ge=0, lt=2**32)] = 1
    """For the learners, and for whatever is random."""
    explore: Annotated[Literal["crossovers", "random", "round-robin"], _Name] = "crossovers"
    """How the points after the smallest and the largest size are chosen."""
    budget: Annotated[int | str | None, BeforeValidator(_budget)] = None
    """The most simulations, or a share of the full grid such as 25%. By default a third."""
    metric: str | None = None
    """A column of results.csv or of `table`. By default the time at which the last rank ends."""
    higher_is_better: bool = False
    """Unless it is given, true for a metric whose name is that of a bandwidth."""
    table: str | None = None
    """A CSV file of measurements to learn from, in place of simulations."""
    library: Annotated[Literal["openmpi", "ucc", "nccl"], _Name] | None = None
    """Choose only among the algorithms that this library has."""
    reduction_s: Time = 0.0
    """The time to combine two full vectors."""
    reduction_gib_per_s: GibPerS | None = None
    """Adds the vector's size over this rate to that time."""
