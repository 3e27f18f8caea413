"""The arithmetic of a convolution."""

import math
import re

from parasim import limits
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.shapes import Shape
from parasim.workloads.importers.hlo.syntax import integers


def window_field(op: Op, name: str) -> list[int]:
    """The numbers of one field of `window={size=3x3 stride=2x2 pad=1_1x1_1}`; none if it is absent."""
    field = re.search(rf"\b{name}=([^\s}}]+)", op.attributes.get("window", ""))
    return integers(field[1]) if field else []


def convolution_flops(op: Op, image: Shape, kernel: Shape, output: Shape) -> float:
    """Two for each product of a weight and a real input: padding and the holes of dilation are free."""
    image_labels, kernel_labels, output_labels = re.split("_|->", op.attributes["dim_labels"])
    axes = sorted(filter(str.isdigit, image_labels))
    strides, image_dilations, kernel_dilations = (
        window_field(op, name) or [1] * len(axes) for name in ("stride", "lhs_dilate", "rhs_dilate")
    )
    low_pads = window_field(op, "pad")[::2] or [0] * len(axes)

    products = 1
    for index, axis in enumerate(axes):
        taps = kernel.dims[kernel_labels.index(axis)]
        limits.check_limit("positions along a window", taps, limits.MAX_WINDOW)
        inputs, outputs = image.dims[image_labels.index(axis)], output.dims[output_labels.index(axis)]
        offsets = (tap * kernel_dilations[index] - low_pads[index] for tap in range(taps))
        products *= sum(
            _hits(each, outputs, strides[index], inputs, image_dilations[index]) for each in offsets
        )
    return 2.0 * products * _product(output, output_labels, "bf?") * _product(kernel, kernel_labels, "i?")


def _product(shape: Shape, labels: str, wanted: str) -> int:
    return math.prod(size for size, label in zip(shape.dims, labels, strict=True) if label in wanted)


def _hits(offset: int, outputs: int, stride: int, inputs: int, dilation: int) -> int:
    """For how many outputs `output * stride + offset` is one of the inputs, which lie `dilation` apart."""
    common = math.gcd(stride, dilation)
    if offset % common:
        return 0
    period = dilation // common
    phase = -offset // common * pow(stride // common, -1, period)
    first = max(0, -(offset // stride))
    last = min(outputs - 1, ((inputs - 1) * dilation - offset) // stride)
    return len(range(first + (phase - first) % period, last + 1, period))
