"""The columns of results.csv for a point that is one collective: its bandwidths, and the system's bound."""

import re
from contextlib import suppress
from typing import Any

from parasim.collectives.algorithms.in_network import IN_NETWORK
from parasim.collectives.bandwidth import bandwidths
from parasim.collectives.libraries.nccl.options import COLLNET, NVLS, NVLS_TREE
from parasim.engines import ENGINES
from parasim.engines.result import Result
from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.pair_sizes import PairSizes
from parasim.graph.rank_graphs import RankGraphs
from parasim.system.bound import bandwidth_bound
from parasim.system.placement import place
from parasim.system.system import System


def bandwidth_columns(graph: ir.Graph | RankGraphs, system: System, result: Result) -> dict[str, Any]:
    """Empty unless the graph is one collective, with at most one delay before it."""
    if not isinstance(graph, ir.Graph) or not (found := _lone_collective(graph)):
        return {}
    collective, delay_s = found
    opcode, size, ranks = collective.opcode, collective.bytes_out, len(collective.groups[0])
    seconds = float(result.finish_s.max()) - delay_s
    if seconds <= 0 or ranks < 2 or not result.bytes_sent.any():
        return {}
    algbw, busbw = bandwidths(opcode, ranks, size, seconds)
    columns = {
        "collective": opcode,
        "collective_ranks": ranks,
        "collective_bytes": size,
        "collective_s": seconds,
        "algbw_gb_per_s": algbw,
        "busbw_gb_per_s": busbw,
    }
    if ENGINES[result.engine].has_network and not PairSizes.of(collective):  # the bound is for equal sizes
        with suppress(InputError):  # SuperSim runs systems that we do not model
            position = place(system.placement, graph.ranks, system.ranks, result.seed)
            groups = [position[list(group)] for group in collective.groups]
            words = re.split(r"[\s,;=]", result.algorithms.get(opcode, "").lower())
            in_switches = bool({IN_NETWORK, NVLS, NVLS_TREE, COLLNET}.intersection(words))
            bound = bandwidth_bound(system, opcode, groups, size, in_switches)
            columns |= {
                "bound_s": bound.seconds,
                "bound_share": bound.seconds / seconds,
                "bound_by": bound.cause,
            }
    return columns


def _lone_collective(graph: ir.Graph) -> tuple[ir.Instruction, float] | None:
    """The collective, and the time at which it starts."""
    instructions = list(graph.entry.walk())
    communications = [each for each in instructions if each.opcode in ir.COMMUNICATION_OPCODES]
    if len(communications) != 1 or communications[0].opcode not in ir.COLLECTIVE_OPCODES - {"barrier"}:
        return None
    (collective,) = communications
    reduction = {each.id for subroutine in collective.subroutines for each in subroutine.walk()}
    others = [each for each in instructions if each is not collective and each.id not in reduction]
    runs_once = all(sub.count == 1 and sub.probability == 1 for each in others for sub in each.subroutines)
    delays = [each for each in others if each.seconds and each.opcode in ir.TIMED_OPCODES]
    comes_first = len(delays) <= 1 and all(each.id in collective.operand_ids for each in delays)
    if not runs_once or not comes_first or len(set(map(len, collective.groups))) != 1:
        return None
    return collective, sum(each.seconds for each in delays)
