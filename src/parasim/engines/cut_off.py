"""The error for ranks that must talk, and between which the faults leave no path."""

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.errors import InputError
from parasim.io.rank_list import format_ranks
from parasim.io.wording import abridged
from parasim.system.placement import place
from parasim.system.system import System
from parasim.translation.program import Kind, Program

_FAULTS_SHOWN = 3


def check_connected(program: Program, system: System, seed: int) -> None:
    """By the links of the system's topology. Ranks that are cut off do no harm while they talk only to each other."""
    if not system.faults:
        return
    from parasim.system.routing.detours import components  # SciPy is slow to import

    topology, table = system.topology, program.activities
    links, is_dead = topology.links, topology.links.bytes_per_s == 0
    if not is_dead.any():
        return
    part_of_node = components(topology.nodes, links.source[~is_dead], links.target[~is_dead])
    part = part_of_node[topology.switches + place(system.placement, program.ranks, system.ranks, seed)]
    is_run = program.executions() > 0
    (sends,) = np.nonzero(
        is_run & (program.kind == Kind.SEND) & (program.peer >= 0) & (program.peer < program.ranks)
    )
    first_member = np.repeat(program.rank[table.send[offsets(table.members)[:-1]]], table.members)
    nodes, peers = np.append(sends, table.send), np.append(program.peer[sends], first_member)
    ranks = program.rank[nodes]
    sizes = np.bincount(part_of_node)  # a rank that is alone cannot even send to itself
    is_cut = is_run[nodes] & ((part[ranks] != part[peers]) | (sizes[part[ranks]] == 1))
    if not is_cut.any():
        return
    concerned = np.unique([ranks[is_cut], peers[is_cut]])
    main = max(np.unique(part[concerned]), key=lambda each: (sizes[each] > 1, (part == each).sum()))
    is_apart = np.isin(part, part[concerned]) & ((part != main) | (sizes[part] == 1))
    is_border = is_dead & (part_of_node[links.source] != part_of_node[links.target])
    is_border &= np.isin(part_of_node[links.source], part[is_apart]) | np.isin(
        part_of_node[links.target], part[is_apart]
    )
    first = int(is_cut.argmax())
    raise InputError(
        f"{system.name}: {_ranks(np.flatnonzero(is_apart))} cut off by {_faults(system, is_border)}. No path is left "
        f"between rank {ranks[first]} and rank {peers[first]} for {program.describe(nodes[first])}"
    )


def _ranks(ranks: IntArray) -> str:
    return f"rank {ranks[0]} is" if len(ranks) == 1 else f"the ranks {format_ranks(ranks.tolist())} are"


def _faults(system: System, is_border: np.ndarray) -> str:
    faults = [each.fault for each in system.faults if each.fault.share == 0 and is_border[each.links].any()]
    labels = [fault.label() for fault in faults if fault.until_s is None]
    return f"the fault{'s' * (len(labels) > 1)} {abridged(labels, _FAULTS_SHOWN, '; ')}"
