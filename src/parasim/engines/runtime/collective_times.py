"""How long each collective took, from the totals that the run time keeps at its ENTER and EXIT nodes."""

import numpy as np

from parasim.arrays import IntArray
from parasim.engines.jit.compiling import Records
from parasim.engines.result import CollectiveTime
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.translation.program import Kind, Origin, Program


def collective_times(
    program: Program, nodes: Records, units_per_second: float, copies: IntArray | None = None
) -> list[CollectiveTime]:
    """In the order of the graph. Instructions of one name and opcode count as one, and a rank as its `copies`."""
    names, collective_of_origin = outermost_collectives(program.origins)
    (ends,) = np.nonzero(program.are(Kind.ENTER) | program.are(Kind.EXIT))
    ends = ends[collective_of_origin[program.origin[ends]] >= 0]
    pairs, pair_of_end = np.unique(
        collective_of_origin[program.origin[ends]] * program.ranks + program.rank[ends], return_inverse=True
    )
    units = np.zeros(len(pairs), np.int64)
    np.add.at(
        units, pair_of_end, nodes.tally[ends]
    )  # in whole numbers, as the tallies may have wrapped round
    entries = np.bincount(pair_of_end, nodes.next_queued[ends].astype(np.uint32), len(pairs))

    collective, rank = np.divmod(pairs, program.ranks)
    took_part = (units > 0) * (1 if copies is None else copies[rank])
    ranks, executions, seconds = (
        np.bincount(collective, weights * took_part, len(names))
        for weights in (1, entries, units / units_per_second)
    )
    return [
        CollectiveTime(*name, int(count), runs / count, total / runs, total / count)
        for name, count, runs, total in zip(
            names, ranks.tolist(), executions.tolist(), seconds.tolist(), strict=True
        )
        if count
    ]


def outermost_collectives(origins: list[Origin]) -> tuple[list[tuple[str, str]], IntArray]:
    """Their names and opcodes, and for each origin its place among them or -1."""
    places: dict[tuple[str, str], int] = {}
    place_of_origin, is_inside = np.full(len(origins), -1), [False] * (len(origins) + 1)
    for index, origin in enumerate(origins):
        is_collective = origin.opcode in COLLECTIVE_OPCODES
        if is_collective and not is_inside[origin.parent]:
            place_of_origin[index] = places.setdefault((origin.name, origin.opcode), len(places))
        is_inside[index] = is_collective or is_inside[origin.parent]
    return list(places), place_of_origin
