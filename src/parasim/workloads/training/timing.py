"""How long an operation takes: by the roofline, or from the shapes of its kernels."""

from dataclasses import dataclass
from typing import NamedTuple

from parasim.workloads.processors import Processor
from parasim.workloads.training.generations import Generation
from parasim.workloads.training.layers import Attention, Op, Product, Streaming

_BACKWARD_COST = 2  # the gradients of an operation's input and of its weights each cost a forward pass
_REDUCTION_TRAFFIC = 3  # two vectors are read and one is written


class Cost(NamedTuple):
    seconds: float
    flops: float
    bytes: float


@dataclass(frozen=True)
class Roofline:
    """The longer of arithmetic and memory traffic, at a share of the processor's peak rates."""

    processor: Processor
    element_bytes: float
    wants_fp8: bool
    efficiency: float

    @property
    def overlap_slowdown(self) -> float:
        return 1.0

    @property
    def peak_flops_per_s(self) -> float:
        return ((self.wants_fp8 and self.processor.fp8_tflops) or self.processor.tflops) * 1e12

    def cost(self, op: Op, batch: int, is_forward: bool) -> Cost:
        passes = 1 if is_forward else _BACKWARD_COST
        elements = op.moved * batch + (0 if op.is_lookup else sum(op.weights))
        flops, size = passes * op.flops * batch, passes * elements * self.element_bytes
        return Cost(self._seconds(op, batch, is_forward, flops, size), flops, size)

    def traffic_s(self, size: float) -> float:
        return self.processor.seconds(bytes_accessed=size) / self.efficiency

    def reduction_s(self, elements: float, size: float) -> float:
        return self.processor.seconds(elements, bytes_accessed=_REDUCTION_TRAFFIC * size) / self.efficiency

    def contention_s(self, sent: float) -> float:
        """What computation loses to a collective that sends so many bytes in the background."""
        return 0.0

    def is_fp8(self, op: Op) -> bool:
        return isinstance(op.shape, Product) and self._is_fp8(op.shape)

    def _seconds(self, op: Op, batch: int, is_forward: bool, flops: float, size: float) -> float:
        if self.is_fp8(op):
            flops *= self.processor.tflops * 1e12 / self.peak_flops_per_s
        return self.processor.seconds(flops, bytes_accessed=size) / self.efficiency

    def _is_fp8(self, product: Product) -> bool:
        return product.may_be_fp8 and self.peak_flops_per_s > self.processor.tflops * 1e12


@dataclass(frozen=True)
class Kernels(Roofline):
    generation: Generation

    @property
    def overlap_slowdown(self) -> float:
        return self.generation.steps.overlap_slowdown

    def traffic_s(self, size: float) -> float:
        return (
            self._launch_s + self.processor.seconds(bytes_accessed=size) / self.generation.steps.memory_share
        )

    def reduction_s(self, elements: float, size: float) -> float:
        """A GPU's collectives add while they copy."""
        return 0.0

    def contention_s(self, sent: float) -> float:
        return self.processor.seconds(bytes_accessed=sent * self.generation.steps.contention)

    def product_s(self, product: Product) -> float:
        (fit, steps), (rows, inputs, outputs, count, _) = self.generation, product
        if self._is_fp8(product):
            rate = self.peak_flops_per_s * (fit.fp8_share or fit.product_share) * steps.sustained_fp8
            element_bytes = 1.0
        else:
            rate = self.processor.tflops * 1e12 * fit.product_share * steps.sustained
            element_bytes = self.element_bytes
        results = count * rows * outputs
        # A small product gets smaller tiles, and so loses at most as much as it needs.
        flops = 2 * inputs * results * (1 + fit.idle_outputs / (results + fit.idle_outputs))
        size = count * (rows * inputs + inputs * outputs + rows * outputs) * element_bytes
        return self._launch_s + max(flops / rate, self.processor.seconds(bytes_accessed=size))

    def cast_s(self, product: Product, width: float) -> float:
        """To turn so many columns of the product's rows into FP8, if it runs in that."""
        size = product.times * product.rows * width * self.generation.kernels.cast_bytes
        return self._launch_s + self.processor.seconds(bytes_accessed=size) if self._is_fp8(product) else 0.0

    def attention_s(self, attention: Attention, flops: float) -> float:
        fit = self.generation.kernels
        rate = self.processor.tflops * 1e12 * fit.attention_share * self.generation.steps.sustained
        waste = fit.ramp_tokens / attention.sequence + fit.idle_queries / attention.queries
        return self._launch_s + flops * (1 + waste) / rate

    @property
    def _launch_s(self) -> float:
        return self.generation.kernels.start_s + self.generation.steps.gap_s

    def _seconds(self, op: Op, batch: int, is_forward: bool, flops: float, size: float) -> float:
        match op.shape:
            case Attention(queries, sequence):
                forward_s = self.attention_s(Attention(queries * batch, sequence), op.flops * batch)
                return forward_s * (1 if is_forward else self.generation.steps.attention_backward)
            case Streaming(forward, backward):
                return self.traffic_s((forward if is_forward else backward) * batch * self.element_bytes)
            case Product(rows, inputs, outputs, count, may_be_fp8):
                # The samples of a batch share weights, but each has its own scores.
                rows, count = (rows * batch, count) if op.weights else (rows, count * batch)
                product = Product(rows, inputs, outputs, count, may_be_fp8)
                if is_forward:
                    return self.cast_s(product, inputs) + self.product_s(product)
                of_input = product._replace(inputs=outputs, outputs=inputs)
                of_weights = product._replace(rows=inputs, inputs=rows)
                return self.cast_s(product, outputs) + self.product_s(of_input) + self.product_s(of_weights)
        share = self.generation.kernels.product_share * self.generation.steps.sustained
        return max(self.traffic_s(size), self._launch_s + self.processor.seconds(flops) / share)
