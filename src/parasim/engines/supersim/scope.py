"""What SuperSim cannot run, or would get wrong without a word. All is refused before it starts."""

import numpy as np

from parasim import limits
from parasim.errors import InputError
from parasim.graph.ir import Graph
from parasim.network.settings import END_POINT, OWN_DEFAULTS, Reader
from parasim.translation.program import Kind, Program

_LONGEST_UNITS = 2**63
_USE_OURS = "Use `engine: flit` or `engine: flow`"


def check_settings(settings: Reader) -> None:
    if settings.get("/network/topology") == "custom":
        raise InputError(f"SuperSim has no custom topologies. {_USE_OURS}")
    for key, default in OWN_DEFAULTS.items():
        if settings.get(f"/parasim/{key}", default) != default:
            raise settings.error(f"/parasim/{key}", f"is a setting that SuperSim does not have. {_USE_OURS}")
    if settings.get("/no_sim", False):
        raise settings.error("/no_sim", "would leave no result")


def check_program(program: Program, settings: Reader) -> None:
    for node in np.flatnonzero((program.kind == Kind.SEND) & (program.bytes > limits.MAX_SUPERSIM_BYTES))[:1]:
        raise InputError(
            f"rank {program.rank[node]} sends {program.bytes[node]:,.0f} bytes in {program.describe(node)}. "
            "SuperSim counts a message's bytes in 32 bits, so it would drop each full 4 GiB. Use `engine: flow`"
        )
    delays_s = program.executions() @ program.seconds
    if delays_s * settings.number(f"{END_POINT}/units_per_second") > _LONGEST_UNITS:
        raise InputError(
            f"the ranks' delays add up to {delays_s:.3g} s, more than SuperSim's clock can count"
        )


def check_graph(graph: Graph) -> None:
    for each in graph.entry.walk():
        if each.opcode == "conditional" and sum(branch.probability > 0 for branch in each.subroutines) > 1:
            raise InputError(
                f"the conditional {each.name!r} has several possible branches, and SuperSim may run more than "
                f"one of them in a row. {_USE_OURS}"
            )
