import pytest

from parasim import InputError
from parasim.workloads.processors import Processor, find_processor


def test_the_slowest_resource_sets_the_time():
    processor = Processor("mine", tflops=2, memory_gib_per_s=1, link_gbit_per_s=100)
    assert processor.seconds(flops=8e12, bytes_accessed=2**30) == 4
    assert processor.seconds(flops=8e12, bytes_accessed=5 * 2**30) == 5
    assert processor.seconds(flops=8e12, transcendentals=12e12) == 6


def test_names_are_found_as_people_write_them():
    assert find_processor("tpu v3").name == "TPUv3"
    with pytest.raises(InputError, match="Allowed: TPUv2, TPUv3, V100, A100"):
        find_processor("abacus")


@pytest.mark.parametrize("tflops", [0, -1, float("nan"), "fast", None])
def test_rates_must_be_positive_numbers(tflops):
    with pytest.raises(InputError, match="tflops of the processor 'mine'"):
        Processor("mine", tflops, 1, 1)
