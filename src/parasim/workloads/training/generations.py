"""The constants of each generation of GPUs. `timing.Kernels` shows how they are used."""

from typing import NamedTuple


class KernelFit(NamedTuple):
    """Fitted to the times of single kernels by scripts/fit_kernels.py."""

    start_s: float  # to start and drain a kernel
    product_share: float  # of the peak rate, in a large matrix product
    idle_outputs: (
        float  # the last wave of tiles leaves processors idle, as if there were so many more outputs
    )
    attention_share: float  # of the peak rate, on long sequences
    ramp_tokens: float  # the length of sequence at which attention reaches half of that
    idle_queries: float  # as `idle_outputs`
    fp8_share: float = 0.0  # of the FP8 peak. Only where the generation has FP8
    cast_bytes: float = 0.0  # of memory traffic to turn an element into FP8


class StepFit(NamedTuple):
    """What single kernels do not show. These alone may be fitted to whole steps."""

    sustained: float = (
        0.95  # the share of a lone kernel's arithmetic rate that holds under a step's power draw
    )
    memory_share: float = 0.7  # of the memory's bandwidth, in kernels without matrix products
    gap_s: float = 5e-6  # between two kernels
    attention_backward: float = (
        2.8  # its time over the forward pass's: five products for two, at a lower rate
    )
    overlap_slowdown: float = 1.1  # of a kernel that shares the GPU with a collective


class Generation(NamedTuple):
    kernels: KernelFit
    steps: StepFit


GENERATIONS = {
    "A100": Generation(KernelFit(3.49e-6, 0.782, 6.7e5, 0.736, 949, 2.33e4), StepFit()),
    "H100": Generation(KernelFit(3.55e-6, 0.756, 0, 0.705, 1590, 3150, 0.648, 4.54), StepFit()),
    "B200": Generation(KernelFit(3.1e-6, 0.662, 7.75e4, 0.769, 2230, 6.63e4, 0.52, 5.09), StepFit()),
}
