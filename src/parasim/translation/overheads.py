"""The time on a core that the messages of a compact program's activities cost their senders."""

from dataclasses import replace

import numpy as np

from parasim.collectives.forms import Shape
from parasim.translation.program import Kind, Program, ProgramBuilder


def with_overheads(program: Program, overhead_s: float) -> Program:
    """A member's SEND pays for one message. It gets a DELAY for the others, beside the transfer like its REDUCE."""
    table = program.activities
    if not overhead_s or not len(table.send):
        return program
    of_member, of_pair = (
        np.repeat(np.arange(len(table.shape)), each) for each in (table.members, table.pairs)
    )
    members = table.originals()[of_member] * program.ranks + program.rank[table.send]
    senders = np.sort(of_pair * program.ranks + table.source)
    pairs = senders.searchsorted(members, "right") - senders.searchsorted(members)
    pairs = np.where(table.shape[of_member] == Shape.EXCHANGE, table.members[of_member] - 1, pairs)
    further = pairs * table.repeats[of_member] - 1
    sends = table.send[further > 0]

    builder = ProgramBuilder()
    builder.stamp(program, np.arange(program.ranks)[np.newaxis])
    delay_beside = np.full(len(program), -1)
    delays = delay_beside[program.partner[sends]] = builder.add(
        Kind.DELAY,
        program.rank[sends],
        origin=program.origin[sends],
        seconds=further[further > 0] * overhead_s,
    )
    follows = delay_beside[program.before] >= 0
    builder.link(sends, delays)
    builder.link(delay_beside[program.before[follows]], program.after[follows])
    notes = {name: getattr(program, name) for name in ("origins", "algorithms", "cores", "activities")}
    return replace(builder.finish(program.entries, program.exits), **notes)
