"""A model as a list of layers, each a list of operations. Counts are of elements, for one sample."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple


class Op(NamedTuple):
    """One rank's share of an operation in the forward pass."""

    name: str
    flops: float = 0  # of matrix products and convolutions, two for each multiply-add
    moved: float = 0  # activations read and written
    weights: tuple[int, ...] = ()  # its parameter tensors
    is_lookup: bool = False  # reads only the rows of its weights that `moved` counts
    is_tied: bool = False  # its weights are those of the first layer's first operation
    forward_sum: int = 0  # what the ranks that share the operation all-reduce after it
    backward_sum: int = 0  # and after its backward pass


class Layer(NamedTuple):
    """The unit that a pipeline's stages are made of, and that sharding gathers at once."""

    name: str
    ops: tuple[Op, ...]
    output: int


class Model(ABC):
    """Its first and last layers are its input and its head. A pipeline deals out the blocks between them."""

    optimizer_states: ClassVar[int]  # 32-bit numbers kept for each parameter, its own master copy included
    name: str

    @abstractmethod
    def split(self, tensor_parallel: int) -> list[Layer]:
        """The layers, as each of the `tensor_parallel` ranks that share them holds them."""

    @property
    def parameters(self) -> int:
        return sum(sum(op.weights) for layer in self.split(1) for op in layer.ops if not op.is_tied)

    @property
    def forward_flops(self) -> float:
        """For one sample: an image or a sequence. The backward pass takes twice as many."""
        return sum(op.flops for layer in self.split(1) for op in layer.ops)
