"""Fit `KernelFit` of workloads/training/generations.py to a table of measured kernels, and print it.

    python scripts/fit_kernels.py KERNELS.csv

A row has `gpu`, `kernel`, `precision` and `time_us`. A `gemm` has `m`, `n` and `k`. Causal attention, forward, has
`batch`, `seq_len`, `heads` and `flops`. The errors are those of each kernel when it is left out of the fit.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from parasim.arrays import FloatArray
from parasim.workloads.processors import Processor, find_processor
from parasim.workloads.training.generations import Generation, KernelFit, StepFit
from parasim.workloads.training.layers import Attention, Product
from parasim.workloads.training.timing import Kernels

_START = np.array(KernelFit(3e-6, 0.7, 2e5, 0.7, 1000, 2e4, 0.6, 4))
_ALONE = StepFit(sustained=1, sustained_fp8=1, gap_s=0)


def seconds(fit: KernelFit, processor: Processor, row: Any) -> float:
    kernels = Kernels(processor, 2, row.precision == "fp8", 1, Generation(fit, _ALONE))
    if row.kernel == "gemm":
        product = Product(row.m, row.k, row.n)
        return kernels.cast_s(product, row.k) + kernels.product_s(product)
    return kernels.attention_s(Attention(row.batch * row.heads * row.seq_len, row.seq_len), row.flops)


def fitted(processor: Processor, rows: list[Any]) -> KernelFit:
    has_fp8 = any(row.precision == "fp8" for row in rows)
    start = _START if has_fp8 else _START[: -len(KernelFit._field_defaults)]

    def log_errors(scales: FloatArray) -> FloatArray:
        fit = KernelFit(*(scales * start).tolist())
        return np.log([seconds(fit, processor, row) * 1e6 / row.time_us for row in rows])

    return KernelFit(*(least_squares(log_errors, np.ones_like(start), bounds=(0, np.inf)).x * start).tolist())


def main(path: str) -> None:
    for gpu, table in pd.read_csv(path).groupby("gpu"):
        processor, rows = find_processor(str(gpu)), list(table.itertuples())
        constants = ", ".join(f"{round(each, 9):.3g}" for each in fitted(processor, rows))
        without = (fitted(processor, [other for other in rows if other is not row]) for row in rows)
        times_us = [seconds(fit, processor, row) * 1e6 for fit, row in zip(without, rows, strict=True)]
        errors = (times_us / table.time_us - 1).abs()
        print(f"{gpu}: KernelFit({constants})")
        print(
            f"  {len(rows)} kernels: median error {errors.median():.1%}, 90th percentile {errors.quantile(0.9):.1%}"
        )


if __name__ == "__main__":
    main(sys.argv[1])
