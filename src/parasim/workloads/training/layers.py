"""A model as a list of layers, each a list of operations and exchanges. Counts are of elements, for one sample."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple


class Split(NamedTuple):
    """How many ranks share a layer along each axis of the mesh, and in what way."""

    tensor: int = 1
    context: int = 1
    expert: int = 1
    expert_tensor: int = 1
    sequence_parallel: bool = False
    tensor_overlap: bool = False
    expert_skew: float = 1.0


class Product(NamedTuple):
    """`times` products of a matrix (rows × inputs) and a matrix (inputs × outputs)."""

    rows: float
    inputs: float
    outputs: float
    times: int = 1
    may_be_fp8: bool = True


class Attention(NamedTuple):
    """One kernel that keeps the scores out of memory."""

    queries: int  # over all heads
    sequence: int


class Streaming(NamedTuple):
    """Kernels without a product, by the activations that they read and write in each pass."""

    forward: float
    backward: float


class Exchange(NamedTuple):
    """The collectives that an axis of the mesh needs at one point of a layer, in either pass."""

    name: str
    axis: str
    elements: float
    forward: tuple[str, ...] = ()
    backward: tuple[str, ...] = ()
    skew: float = 1.0  # of an all-to-all: the forward pass sends the first member so many times the mean
    is_return: bool = False  # then it comes from that member


class Op(NamedTuple):
    """One rank's share of an operation in the forward pass."""

    name: str
    flops: float = 0  # of matrix products and convolutions, two for each multiply-add
    moved: float = 0  # activations read and written
    weights: tuple[int, ...] = ()  # its parameter tensors
    shape: Product | Attention | Streaming | None = None
    kept: float = 0  # activations that wait in memory for the backward pass
    rebuilt: float = 0  # further ones, which selective recomputation makes again by running the operation
    feeds_rebuilt: bool = False  # it runs again too, as its output is not kept
    beside: tuple[Exchange, ...] = ()  # those that overlap it
    is_lookup: bool = False  # reads only the rows of its weights that `moved` counts
    is_tied: bool = False  # its weights are those of the first layer's first operation
    is_expert: bool = False


Parts = tuple[Op | Exchange, ...]


class Layer(NamedTuple):
    """The unit that a pipeline's stages are made of, and that sharding gathers at once."""

    name: str
    parts: Parts
    output: int
    is_block: bool = True  # and not the model's input or head

    @property
    def ops(self) -> list[Op]:
        return [part for part in self.parts if isinstance(part, Op)]


def linear(rows: float, inputs: int, outputs: int, has_bias: bool = False, count: int = 1) -> Op:
    """`count` matrices of weights, each of which takes so many rows."""
    matrices = count * inputs * outputs
    return Op(
        "linear",
        2 * rows * matrices,
        count * rows * (inputs + outputs),
        (matrices, count * outputs) if has_bias else (matrices,),
        Product(rows, inputs, outputs, count),
    )


class Model(ABC):
    """Its first and last layers are its input and its head. A pipeline deals out the blocks between them."""

    optimizer_states: ClassVar[int]  # 32-bit numbers kept for each parameter, its own master copy included
    name: str
    causal: bool | None = None  # None: as docs/training.md says, by the processor

    @abstractmethod
    def split(self, split: Split) -> list[Layer]:
        """The layers, as each of the ranks that share them holds them."""

    @property
    def tokens(self) -> int:
        """In one sample. An image counts as one."""
        return 1

    @property
    def parameters(self) -> int:
        return sum(sum(op.weights) for layer in self.split(Split()) for op in layer.ops if not op.is_tied)

    @property
    def forward_flops(self) -> float:
        """For one sample: an image or a sequence. The backward pass takes twice as many."""
        return sum(op.flops for layer in self.split(Split()) for op in layer.ops)
