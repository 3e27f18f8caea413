"""The base of all models of options."""

from typing import Annotated

import numpy as np
import pytest
from pydantic import ValidationError

from parasim import InputError
from parasim.options import Count, Options, Rate, Size, Time, one_of
from parasim.workloads.processors import PROCESSORS, AnyProcessor


class Bursts(Options):
    pattern: Annotated[str, one_of("ring", "pairs")] = "ring"
    size: Size = 4096.0
    """Bytes of one message."""
    bursts: Count = 1
    gap_s: Time | None = None
    nic: Rate = 1e9
    both_ways: bool = False
    processor: AnyProcessor = PROCESSORS["A100"]


def test_keywords_a_label_and_a_mapping_give_the_same_options():
    plain = Bursts(pattern="pairs", size=2**20, bursts=np.int64(3), nic=5e10, both_ways=np.True_, gap_s=None)
    assert plain == Bursts.from_label("Pairs size=1 MiB, bursts=3 nic=400 Gb/s both-ways=yes")
    assert plain == Bursts.from_label(plain.label()) == Bursts.model_validate(plain.model_dump(mode="json"))
    assert plain.label() == "pairs size=1048576.0 bursts=3 nic=50000000000.0 both_ways=True"


def test_a_processor_is_a_name_two_rates_or_a_mapping():
    own = Bursts(processor="989,3120")
    assert (own.processor.tflops, own.processor.memory_gib_per_s) == (989, 3120)
    assert own == Bursts(processor={"name": "989,3120", "tflops": 989, "memory_gib_per_s": "3120 GiB/s"})
    assert own == Bursts(**own.model_dump())
    assert Bursts(processor="v100").label() == "ring processor=V100"


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("ring burst=2", "unknown option 'burst'. Did you mean 'bursts'"),
        ("rings", "pattern: unknown value 'rings'. Did you mean 'ring'"),
        ("ring bursts=1.5", "bursts: it must be a whole number, 1 or more, not 1.5"),
        ("ring gap_s=soon", "gap_s: a time must be"),
        ("ring nic=0", "nic: it must be greater than 0"),
        ("ring both_ways=perhaps", "both_ways: it must be true or false, not 'perhaps'"),
        ("ring processor=0,1", "processor: tflops: it must be greater than 0"),
        ("ring size=1 size=2", "the option size is given twice"),
    ],
)
def test_a_fault_names_its_option(label, message):
    with pytest.raises(InputError, match=f"^{label}: {message}"):
        Bursts.from_label(label)


def test_a_config_learns_the_place_of_each_mistake():
    with pytest.raises(ValidationError) as caught:
        Bursts.model_validate({"size": "big", "bursts": 0})
    assert [fault["loc"] for fault in caught.value.errors()] == [("size",), ("bursts",)]


def test_the_schema_has_the_help_and_what_may_be_typed():
    size = Bursts.model_json_schema()["properties"]["size"]
    assert size["description"] == "Bytes of one message."
    assert size["anyOf"] == [{"type": "number"}, {"type": "string"}]
