"""`engine: auto`: the flit engine, unless that would be slow and the flow engine much faster.

The rate engine takes only what both of them refuse.
"""

from parasim.engines import flit, flow, rate
from parasim.engines.needs import lacking, needs_of
from parasim.system.system import System
from parasim.translation.program import Kind, Program

USUAL_CHOICES = (flit.ENGINE.name, flow.ENGINE.name)
MANY_FLITS = 100_000_000  # over the whole run: several seconds for the flit engine
LONG_MESSAGE_FLITS = 100  # on average: about where a message costs both engines the same


def choose_engine(program: Program, system: System) -> str:
    if program.activities.shape.size:  # it was too large to expand
        return rate.ENGINE.name
    is_send = program.kind == Kind.SEND
    messages = program.executions()[is_send]
    flits = (messages * program.bytes[is_send]).sum() / system.end_point.bytes_per_flit
    is_slow = flits > max(MANY_FLITS, LONG_MESSAGE_FLITS * messages.sum())
    needs, preferred = needs_of(program, system), (flow, flit) if is_slow else (flit, flow)
    able = (each for each in (*preferred, rate) if not lacking(each.ENGINE, needs))
    name: str = next(able, flit).ENGINE.name  # whose refusal then says why
    return name
