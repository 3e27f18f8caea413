"""The algorithms that the communication libraries share with ParaSim, under their names for them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from parasim.collectives.algorithms.sra import Pipeline, pipeline_of
from parasim.collectives.labels import config_entry, parse_label
from parasim.collectives.libraries.nccl import options as nccl
from parasim.collectives.libraries.nccl.tuning import ALGOS
from parasim.collectives.registry import ALGORITHMS, choose
from parasim.errors import InputError
from parasim.search.tuning.nccl_variants import options_of


class Counterpart(NamedTuple):
    name: str
    settings: Mapping[str, str] = {}  # variables that the library needs to run it as it was simulated
    difference: str = ""  # what the library does otherwise, all the same
    since: tuple[int, ...] = ()  # the first release whose rules can name it, with its settings
    protocol: str = ""  # these two are NCCL's
    channels: int = 0  # 0 keeps its own count


@dataclass(frozen=True)
class Library:
    title: str
    file: str
    collectives: Mapping[str, str]  # by opcode, what its file calls them
    algorithms: Mapping[str, Mapping[str, Counterpart]]  # by opcode and by our name

    def counterpart(self, label: str, opcode: str) -> Counterpart | None:
        """None also for an option that the library cannot be given."""
        name, _ = parse_label(label)
        if self is NCCL and name == nccl.NCCL:
            return _of_nccl_itself(label, opcode)
        known = self.algorithms.get(opcode, {}).get(name) if name in ALGORITHMS else None
        if known is None:
            return None
        try:
            choice = choose(config_entry(label, None), opcode)
        except InputError:
            return None
        defaults = {key: each.default for key, each in choice.algorithm.parameters.items()}
        options = defaults | choice.options
        if self is UCC and name in ("sra-knomial", "recursive-doubling"):
            return _with_ucc_options(known, options)
        if name == "sra-knomial":  # with radix 2 and in one piece, it is Rabenseifner's
            return known if options["radix"] == 2 and _pipeline_text(options) == "n" else None
        if self is NCCL:  # it cuts its own chunks, as `difference` says
            options["chunks"] = defaults["chunks"] = None
        return known if options == defaults else None


def _of_nccl_itself(label: str, opcode: str) -> Counterpart | None:
    """A rule must name a pair that NCCL has, since the plugin takes any other name for a ring."""
    try:
        options = options_of(label)
    except InputError:
        return None
    protocols = nccl.PROTOS if options.algo in (nccl.RING, nccl.TREE) else (nccl.SIMPLE,)
    protocol = protocols[0] if options.proto == nccl.AUTO and len(protocols) == 1 else options.proto
    if options.algo not in ALGOS.get(opcode, ()) or protocol not in protocols:
        return None
    needs = ["NCCL_PXN_DISABLE=1"] * (not options.pxn) + ["NCCL_COLLNET_ENABLE=1"] * options.sharp
    return Counterpart(
        {nccl.NVLS_TREE: "nvls_tree", nccl.COLLNET: "collnet_chain"}.get(options.algo, options.algo),
        difference=f"only with {' and '.join(needs)}" if needs else "",
        protocol=protocol,
        channels=options.channels or 0,
    )


def _with_ucc_options(known: Counterpart, options: dict[str, Any]) -> Counterpart | None:
    if options["radix"] == "auto":  # UCC's depends on the machine
        return None
    if known.name == "knomial":
        return known._replace(settings={"ALLREDUCE_KN_RADIX": str(options["radix"])})
    return known._replace(settings=_sra_settings(options["radix"], _pipeline_text(options)))


def _sra_settings(radix: int, pipeline: str) -> dict[str, str]:
    return {"ALLREDUCE_SRA_KN_RADIX": str(radix), "ALLREDUCE_SRA_KN_PIPELINE": pipeline}


def _pipeline_text(options: dict[str, Any]) -> str:
    pipeline = pipeline_of(options["pipeline"], {key: options[key] for key in vars(Pipeline())})
    if math.isinf(pipeline.threshold_bytes):
        return "n"
    fragment = (
        "" if math.isinf(pipeline.fragment_bytes) else f":fragsize={math.ceil(pipeline.fragment_bytes)}"
    )
    return (
        f"thresh={math.floor(pipeline.threshold_bytes)}{fragment}"
        f":nfrags={pipeline.min_fragments}:pdepth={pipeline.depth}:{pipeline.order}"
    )


def _named(names: Mapping[str, object]) -> dict[str, Counterpart]:
    return {ours: Counterpart(str(theirs)) for ours, theirs in names.items()}


# The numbers are those that `ompi_info --param coll tuned --level 9` lists.
OPEN_MPI = Library(
    "Open MPI",
    "openmpi_rules.conf",
    {
        **{"all-gather": "0", "all-reduce": "2", "all-to-all": "3", "barrier": "6"},
        **{"broadcast": "7", "reduce": "11", "reduce-scatter": "12"},
    },
    {
        "all-gather": _named({"bruck": 2, "unidir-ring": 4})
        | {
            "recursive-doubling": Counterpart(
                "3", difference="it runs Bruck's unless the ranks are a power of two"
            )
        },
        "all-reduce": _named(
            {"recursive-doubling": 3, "unidir-ring": 4, "halving-doubling": 6, "sra-knomial": 6}
        ),
        "all-to-all": _named({"direct": 1, "pairwise": 2, "bruck": 3}),
        "barrier": _named(
            {"centralized": 1, "recursive-doubling": 3, "dissemination": 4, "binomial-tree": 6}
        ),
        "broadcast": _named({"direct": 1, "binomial-tree": 6}),
        "reduce": _named({"direct": 1, "binomial-tree": 5}),
        "reduce-scatter": _named({"unidir-ring": 3})
        | {
            "halving-doubling": Counterpart(
                "2", difference="it starts with the farthest rank, not the nearest"
            )
        },
    },
)

# The releases are the first whose tl_ucp_coll.c maps the name to an algorithm, and whose tl_ucp.c has the settings.
UCC = Library(
    "UCC",
    "ucc.env",
    {
        **{"all-gather": "allgather", "all-reduce": "allreduce", "all-to-all": "alltoall"},
        **{"broadcast": "bcast", "reduce": "reduce", "reduce-scatter": "reduce_scatter"},
    },
    {
        "all-gather": {
            "unidir-ring": Counterpart("ring", since=(1, 2, 0)),
            "bruck": Counterpart("bruck", since=(1, 4, 4)),
            "direct": Counterpart("linear", since=(1, 5, 0)),
        },
        "all-reduce": {
            "recursive-doubling": Counterpart("knomial", since=(1, 0, 0)),
            "sra-knomial": Counterpart("sra_knomial", since=(1, 2, 0)),
            "halving-doubling": Counterpart("sra_knomial", _sra_settings(2, "n"), since=(1, 2, 0)),
            "double-binary-tree": Counterpart("dbt", since=(1, 4, 4)),
            "unidir-ring": Counterpart("ring", since=(1, 8, 0)),
        },
        "all-to-all": {
            "bruck": Counterpart("bruck", since=(1, 2, 0)),
            "pairwise": Counterpart("pairwise", {"ALLTOALL_PAIRWISE_NUM_POSTS": "1"}, since=(1, 0, 0)),
        },
        "broadcast": {
            "double-binary-tree": Counterpart("dbt", since=(1, 3, 0)),
            "binomial-tree": Counterpart("knomial", {"BCAST_KN_RADIX": "2"}, since=(1, 0, 0)),
        },
        "reduce": {
            "double-binary-tree": Counterpart("dbt", since=(1, 4, 4)),
            "binomial-tree": Counterpart("knomial", {"REDUCE_KN_RADIX": "2"}, since=(1, 4, 4)),
        },
        "reduce-scatter": {
            "unidir-ring": Counterpart("ring", {"REDUCE_SCATTER_RING_BIDIRECTIONAL": "n"}, since=(1, 1, 0)),
            "bidir-ring": Counterpart("ring", {"REDUCE_SCATTER_RING_BIDIRECTIONAL": "y"}, since=(1, 1, 0)),
        },
    },
)

_NCCL_RING = Counterpart("ring", difference="it picks its own channels, order of ranks and chunks")
_NCCL_TREE = Counterpart("tree", difference="it picks its own channels and chunks, and chains a node's ranks")
NCCL = Library(
    "NCCL",
    "nccl_tuner.conf",
    {
        each: each.replace("-", "")
        for each in ("all-gather", "all-reduce", "broadcast", "reduce", "reduce-scatter")
    },
    {
        "all-gather": {"unidir-ring": _NCCL_RING},
        "all-reduce": {"unidir-ring": _NCCL_RING, "double-binary-tree": _NCCL_TREE},
        "broadcast": {"chain": _NCCL_RING},
        "reduce": {"chain": _NCCL_RING},
        "reduce-scatter": {"unidir-ring": _NCCL_RING},
    },
)

LIBRARIES = {"openmpi": OPEN_MPI, "ucc": UCC, "nccl": NCCL}
