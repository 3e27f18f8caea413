"""What a user may set, as NCCL's variables do."""

from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from parasim.options import one_of, whole

NCCL, AUTO = "nccl", "auto"
RING, TREE, NVLS, NVLS_TREE, PAT, COLLNET = "ring", "tree", "nvls", "nvls-tree", "pat", "collnet"
NVLS_ALGOS = (NVLS, NVLS_TREE)  # the NVSwitch reduces and multicasts
LL, LL128, SIMPLE = PROTOS = ("ll", "ll128", "simple")
MOST_CHANNELS = 64
_AS_NCCL_SPELLS = {"nvlstree": NVLS_TREE, "nvls_tree": NVLS_TREE, "collnetchain": COLLNET}


def _as_we_spell(value: Any) -> Any:
    return _AS_NCCL_SPELLS.get(str(value).strip().lower(), value)


def _none_for_auto(value: Any) -> Any:
    return None if str(value).strip().lower() == AUTO else value


Algo = Annotated[
    str, one_of(AUTO, RING, TREE, NVLS, NVLS_TREE, PAT, COLLNET, what="algo"), BeforeValidator(_as_we_spell)
]
Proto = Annotated[str, one_of(AUTO, *PROTOS, what="proto")]
Channels = Annotated[Annotated[int, whole(most=MOST_CHANNELS)] | None, BeforeValidator(_none_for_auto)]


class Options(NamedTuple):
    algo: str = AUTO
    proto: str = AUTO
    channels: int | None = None
    nvls: bool = True
    pxn: bool = True
    sharp: bool = False


class Method(NamedTuple):
    """How one collective runs."""

    algo: str
    proto: str
    channels: int

    def label(self, options: Options) -> str:
        """It reads back as the same schedule."""
        switches = " pxn=false" * (not options.pxn) + " sharp=true" * options.sharp
        return f"{NCCL} algo={self.algo} proto={self.proto} channels={self.channels}{switches}"
