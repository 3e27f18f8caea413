"""Processors: the rates that turn operation counts into seconds, and the speed of their links."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from parasim.errors import InputError, located, unknown
from parasim.io.units import non_negative, parse_rate, parse_read_rate, rate_in, whole_number
from parasim.options import Count, Flag, GbitPerS, GibPerS, Options, Positive, one_of

# The GPUs whose kernels were measured, each with the built-in processors of its generation.
_MEASURED = {"A100": ("A100-40GB", "A100-80GB"), "H100": ("H100", "H200"), "B200": ("B200", "GB200")}
_GENERATION_OF = {name: measured for measured, names in _MEASURED.items() for name in names}


@dataclass(frozen=True)
class Processor:
    """What one rank runs on: a GPU, a TPU or one of its cores. Rates of data may be text such as "400 Gb/s"."""

    name: str
    tflops: float
    memory_gib_per_s: float
    link_gbit_per_s: float | None = None  # without it, a system keeps its own speed
    links: int = 1
    teratranscendentals_per_s: float | None = None  # as many as `tflops` unless given
    memory_gb: float | None = None
    fp8_tflops: float | None = None  # without it, FP8 is no faster than 16 bits
    kernels_like: str | None = None  # the GPU whose shares of the peak rates it reaches in a training step

    def __post_init__(self) -> None:
        for rate, unit, read in (
            ("memory_gib_per_s", "GiB/s", parse_read_rate),
            ("link_gbit_per_s", "Gb/s", parse_rate),
        ):
            if isinstance(text := getattr(self, rate), str):
                with located(f"{rate} of the processor {self.name!r}"):
                    object.__setattr__(self, rate, rate_in(unit, text, read))
        optional = ("link_gbit_per_s", "teratranscendentals_per_s", "memory_gb", "fp8_tflops")
        for rate in ("tflops", "memory_gib_per_s", *optional):
            what, value = f"{rate} of the processor {self.name!r}", getattr(self, rate)
            is_default = value is None and rate in optional
            if not is_default and not non_negative(what, value):
                raise InputError(f"{what} must be more than 0")
        if self.kernels_like not in (None, *_MEASURED):
            raise unknown(f"kernels_like of the processor {self.name!r}:", self.kernels_like, _MEASURED)
        whole_number(f"links of the processor {self.name!r}", self.links)

    def seconds(self, flops: float = 0, transcendentals: float = 0, bytes_accessed: float = 0) -> float:
        """The roofline: arithmetic and memory traffic overlap, so the slowest of them sets the time."""
        return max(
            flops / (self.tflops * 1e12),
            transcendentals / ((self.teratranscendentals_per_s or self.tflops) * 1e12),
            bytes_accessed / (self.memory_gib_per_s * 2**30),
        )


# From data sheets, as docs/clusters.md cites them. Peak rates are dense, and links are counted one way.
# Name: TFLOP/s in 16 bits and in FP8; the memory's GB and GB/s; GB/s of a link; links (on a torus, to a neighbour).
_DATA_SHEETS = {
    "A100-40GB": (312, None, 40, 1555, 25, 12),
    "A100-80GB": (312, None, 80, 2039, 25, 12),
    "H100": (989, 1979, 80, 3350, 25, 18),
    "H200": (989, 1979, 141, 4800, 25, 18),
    "B200": (2250, 4500, 180, 8000, 50, 18),
    "GB200": (2500, 5000, 186, 8000, 50, 18),
    "MI300X": (1307, 2610, 192, 5300, 64, 7),
    "TPUv4": (275, None, 32, 1200, 45, 1),
    "TPUv5e": (197, None, 16, 820, 45, 1),
    "TPUv5p": (459, None, 95, 2760, 90, 1),
    "TPUv6e": (918, 918, 32, 1600, 90, 1),
}
UNMEASURED = _DATA_SHEETS.keys() - _GENERATION_OF.keys()

# First the figures of the ParaGraph paper's experiments (ICPP 2022). The peak rates are for 16-bit numbers.
PROCESSORS = {
    processor.name: processor
    for processor in (
        Processor("TPUv2", tflops=23, memory_gib_per_s=350, link_gbit_per_s=496, links=1, memory_gb=8),
        Processor("TPUv3", tflops=61.5, memory_gib_per_s=450, link_gbit_per_s=656, links=1, memory_gb=16),
        Processor("V100", tflops=125, memory_gib_per_s=900, link_gbit_per_s=200, links=6, memory_gb=32),
        Processor("A100", tflops=312, memory_gib_per_s=2039, link_gbit_per_s=200, links=12, memory_gb=80),
    )
} | {
    name: Processor(
        name,
        tflops,
        memory * 1e9 / 2**30,
        link * 8,
        links,
        memory_gb=size,
        fp8_tflops=fp8,
        kernels_like=_GENERATION_OF.get(name, "H100"),
    )
    for name, (tflops, fp8, size, memory, link, links) in _DATA_SHEETS.items()
}


class OwnProcessor(Options):
    """A processor that is not built in. The rates are those of one rank."""

    name: str
    """What tables and figures call it."""
    tflops: Positive
    """Its peak rate of 16-bit operations, in 10¹² a second."""
    memory_gib_per_s: GibPerS
    """The bandwidth of its memory."""
    link_gbit_per_s: GbitPerS | None = None
    """Without it, each system keeps its own link speed."""
    links: Count = 1
    """How many such links it has. No result depends on this, since the system gives a rank its ports."""
    teratranscendentals_per_s: Positive | None = None
    """Its rate of operations such as exp, in 10¹² a second."""
    memory_gb: Positive | None = None
    """The size of its memory, which a training step must fit."""
    fp8_tflops: Positive | None = None
    """Its peak rate with `precision: fp8`."""
    kernels_like: Annotated[str, one_of(*_MEASURED)] | None = None
    """In a training step it reaches the shares of its peak rates that this GPU's kernels reach."""


def find_processor(processor: str | Mapping[str, Any] | Processor) -> Processor:
    """From a built-in one's name in any letter case, from `TFLOPS,GIB_PER_S`, or from OwnProcessor's keys."""
    if isinstance(processor, Processor):
        return processor
    if isinstance(processor, Mapping):
        return Processor(**dict(OwnProcessor(**{str(key): value for key, value in processor.items()})))
    if isinstance(processor, str) and "," in processor:
        tflops, *memory = processor.split(",")
        if len(memory) != 1:
            raise InputError(f"a processor is a name or TFLOPS,GIB_PER_S, not {processor!r}")
        own = find_processor({"name": processor, "tflops": tflops, "memory_gib_per_s": memory[0]})
        return replace(own, name=f"{own.tflops:.12g},{own.memory_gib_per_s:.12g}")  # however it was spelt
    for name, known in PROCESSORS.items():
        if plain_name(name) == plain_name(str(processor)):
            return known
    raise unknown("processor", processor, PROCESSORS)


def plain_name(name: str) -> str:
    """Its letters and digits, in lower case."""
    return "".join(filter(str.isalnum, name)).lower()


def _written(processor: Processor) -> str | dict[str, Any]:
    is_named = PROCESSORS.get(processor.name) == processor
    return processor.name if is_named else asdict(processor)


# The type of an option that takes a processor.
AnyProcessor = Annotated[
    Processor,
    PlainValidator(find_processor, json_schema_input_type=str | OwnProcessor),
    PlainSerializer(_written),
    Flag("PROCESSOR"),
]
