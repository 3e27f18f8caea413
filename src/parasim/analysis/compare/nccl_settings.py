"""From NCCL's variables in a log to the options of the algorithm `nccl`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from parasim.analysis.compare.runs import Run
from parasim.collectives.libraries.nccl import tuning
from parasim.collectives.libraries.nccl.algorithm import TUNED_OPCODES
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import (
    COLLNET,
    MOST_CHANNELS,
    NCCL,
    NVLS,
    NVLS_TREE,
    PAT,
    PROTOS,
    RING,
    TREE,
    Method,
    Options,
)
from parasim.collectives.libraries.nccl.paths import default_channels
from parasim.errors import InputError, warn

_ALGOS = (TREE, RING, COLLNET, NVLS, NVLS_TREE, PAT)
# These change the times in ways that the model lacks.
_NOT_MODELLED = re.compile(
    r"(P2P|IB|SHM)_DISABLE|(LL_|LL128_)?BUFFSIZE|(LL128_)?NTHREADS|\w*CHUNKSIZE|M(IN|AX)_P2P_NCHANNELS"
    r"|NCHANNELS_PER_NET_PEER|TUNER_CONFIG_FILE|GRAPH_FILE"
)


class NcclSettings:
    """Of one run. No message quotes a value, since a report holds the job's whole environment."""

    def __init__(self, run: Run) -> None:
        self._run, self._variables = run, run.nccl_variables
        self._algos, self._protos = self._allowed("ALGO", _ALGOS), self._allowed("PROTO", PROTOS)
        if self._number("PAT_ENABLE") == 0:
            self._algos = [algo for algo in self._algos if algo != PAT]
        self._options = Options(
            nvls=self._number("NVLS_ENABLE") != 0,
            pxn=not self._number("PXN_DISABLE"),
            sharp=bool(self._number("COLLNET_ENABLE")),
        )
        self._least = max(self._number("MIN_NCHANNELS") or 1, self._number("MIN_CTAS") or 1)
        self._most = min(self._number(name) or MOST_CHANNELS for name in ("MAX_NCHANNELS", "MAX_CTAS"))
        self._nvls_channels = self._number("NVLS_NCHANNELS")
        unheeded = [
            name for name, value in self._variables.items() if _NOT_MODELLED.fullmatch(name) and value != "0"
        ]
        if unheeded:
            warn(f"{run.source}: it ran with NCCL_{', NCCL_'.join(unheeded)}, which ParaSim does not model")

    def label(self, layout: Layout, size: int) -> str:
        """What NCCL picks among all that the variables allow."""
        opcode = self._run.opcode
        if opcode not in TUNED_OPCODES:
            channels = self._channels(layout, RING)
            limit = f" channels={channels}" * (channels != default_channels(layout, RING))
            return NCCL + limit + " pxn=false" * (not self._options.pxn)
        methods = self._methods(layout, size, self._algos, self._protos)
        if not methods:  # older releases fall back on a ring, and newer ones print no times
            warn(f"{self._run.source}: NCCL_ALGO and NCCL_PROTO allow no {opcode} here, so it runs on a ring")
            methods = self._methods(layout, size, [RING], self._protos or PROTOS)
        best = min(methods, key=lambda each: tuning.estimate_us(layout, opcode, size, each))
        return best.label(self._options)

    def _methods(
        self, layout: Layout, size: int, algos: Sequence[str], protos: Sequence[str]
    ) -> list[Method]:
        methods = []
        for algo, proto in product(algos, protos):
            options = self._options._replace(algo=algo, proto=proto, channels=self._channels(layout, algo))
            with suppress(InputError):  # NCCL passes over what it cannot run
                methods += tuning.methods(layout, self._run.opcode, size, options)
        return methods

    def _channels(self, layout: Layout, algo: str) -> int:
        own = (algo in (NVLS, NVLS_TREE) and self._nvls_channels) or default_channels(layout, algo)
        return min(max(own, self._least), self._most, MOST_CHANNELS)

    def _allowed(self, variable: str, names: Sequence[str]) -> list[str]:
        """From a list such as `ring,tree`, `^ll128` or `ring;allreduce:tree`."""
        allowed, by_spelling = list(names), {_plain(name): name for name in names}
        for part in filter(None, self._variables.get(variable, "").split(";")):
            collective, _, listed = part.strip().rpartition(":")
            words = [re.sub("(?<=collnet).*", "", _plain(word)) for word in listed.lstrip("^").split(",")]
            if not by_spelling.keys() >= set(words):
                warn(
                    f"{self._run.source}: NCCL_{variable} is passed over, as it is no list of {', '.join(names)}"
                )
                return list(names)
            if _plain(collective) in ("", _plain(self._run.opcode)):
                allowed = [name for name in names if (_plain(name) in words) != listed.startswith("^")]
        return allowed

    def _number(self, variable: str) -> int | None:
        """None for NCCL's default, which negative values stand for too."""
        value = self._variables.get(variable, "")
        if not re.fullmatch("(-?[0-9]{1,9})?", value):
            warn(f"{self._run.source}: NCCL_{variable} is passed over, as it is no whole number")
            return None
        return int(value) if value.isdigit() else None


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())
