"""ResNet-50 (He et al., 2016), with the stride on each block's 3×3 convolution as in torchvision."""

from dataclasses import dataclass

from parasim.errors import InputError
from parasim.workloads.training.layers import Layer, Model, Op, Split

_GROUPS = ((64, 3), (128, 4), (256, 6), (512, 3))  # the inner width and the count of their blocks
_EXPANSION = 4


@dataclass(frozen=True)
class ResNet50(Model):
    optimizer_states = 2  # SGD with momentum

    name: str = "resnet50"
    image: int = 224
    classes: int = 1000

    def split(self, split: Split) -> list[Layer]:
        for field, plain in Split._field_defaults.items():
            if getattr(split, field) != plain:
                option = field if "_" in field else f"{field}_parallel"
                raise InputError(f"{option} splits a Transformer's layers, and not those of {self.name}")
        channels, convolved, side = 64, _halved(self.image), _halved(_halved(self.image))
        pool = Op("pool", moved=channels * (convolved**2 + side**2))
        stem = (*_convolution(3, channels, 7, self.image, convolved), pool)
        layers = [Layer("stem", stem, channels * side**2, is_block=False)]
        for group, (width, blocks) in enumerate(_GROUPS):
            for block in range(blocks):
                new_side = _halved(side) if group and not block else side
                layers.append(_bottleneck(f"layer{group + 1}.{block}", channels, width, side, new_side))
                channels, side = _EXPANSION * width, new_side
        matrix = channels * self.classes
        classifier = Op("fc", 2 * matrix, channels + self.classes, (matrix, self.classes))
        return [
            *layers,
            Layer(
                "head", (Op("pool", moved=channels * (side**2 + 1)), classifier), self.classes, is_block=False
            ),
        ]


def _halved(side: int) -> int:
    return (side + 1) // 2


def _bottleneck(name: str, channels: int, width: int, side: int, new_side: int) -> Layer:
    wide = _EXPANSION * width
    ops = (
        *_convolution(channels, width, 1, side, side),
        *_convolution(width, width, 3, side, new_side),
        *_convolution(width, wide, 1, new_side, new_side),
        *(_convolution(channels, wide, 1, side, new_side) if channels != wide else ()),
        Op("add", moved=3 * wide * new_side**2),
    )
    return Layer(name, ops, wide * new_side**2)


def _convolution(channels: int, filters: int, kernel: int, side: int, new_side: int) -> tuple[Op, Op]:
    """With its batch normalisation, in which the activation is taken to be fused."""
    weights, output = channels * filters * kernel**2, filters * new_side**2
    return (
        Op("conv", 2 * weights * new_side**2, channels * side**2 + output, (weights,), kept=output),
        Op("norm", moved=2 * output, weights=(filters, filters), rebuilt=output),
    )
