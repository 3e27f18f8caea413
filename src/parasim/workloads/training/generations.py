"""The constants of each generation of GPUs. `timing.Kernels` shows how they are used."""

import json
from pathlib import Path
from typing import NamedTuple

STEP_FIT_FILE, VERSION = Path(__file__).with_name("step_fit.json"), 1


class KernelFit(NamedTuple):
    """Fitted to the times of single kernels by scripts/fit_kernels.py."""

    start_s: float  # to start and drain a kernel
    product_share: float  # of the peak rate, in a large matrix product
    idle_outputs: float  # the last wave of a large product's tiles costs as much as so many more outputs
    attention_share: float  # of the peak rate, on long sequences
    ramp_tokens: float  # the length of sequence at which attention reaches half of that
    idle_queries: float  # as `idle_outputs`
    fp8_share: float = 0.0  # of the FP8 peak. Only where the generation has FP8
    cast_bytes: float = 0.0  # of memory traffic to turn an element into FP8


class StepFit(NamedTuple):
    """What single kernels do not show. The defaults are estimates; scripts/fit_steps.py fits the first five."""

    sustained: float = 0.95  # the share of a lone kernel's arithmetic rate that holds throughout a step
    sustained_fp8: float = 0.95  # the same for products in FP8
    memory_share: float = 0.7  # of the memory's bandwidth, in kernels without matrix products
    attention_backward: float = 2.8  # its time over the forward pass's: five products for two, and slower
    contention: float = 3.0  # bytes of memory traffic that computation loses to a byte sent in the background
    gap_s: float = 5e-6  # between two kernels
    overlap_slowdown: float = 1.05  # of a kernel that is cut into pieces, to overlap its own collective


class Generation(NamedTuple):
    kernels: KernelFit
    steps: StepFit


_KERNEL_FITS = {
    "A100": KernelFit(4.98e-6, 0.824, 1.95e6, 0.731, 926, 2.22e4),
    "H100": KernelFit(3.55e-6, 0.756, 0, 0.705, 1590, 3150, 0.648, 4.54),
    "B200": KernelFit(3.04e-6, 0.67, 2.55e5, 0.77, 2240, 6.66e4, 0.521, 4.94),
}
_STEP_FITS = json.loads(STEP_FIT_FILE.read_text(encoding="utf-8"))["generations"]

GENERATIONS = {name: Generation(fit, StepFit(**_STEP_FITS[name])) for name, fit in _KERNEL_FITS.items()}
