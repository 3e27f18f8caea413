"""`engine: auto`: the flit engine, unless that would be slow and the flow engine much faster."""

from parasim.engines import flit, flow
from parasim.engines.needs import lacking, needs_of
from parasim.system.system import System
from parasim.translation.program import Kind, Program

CHOICES = (flit.ENGINE.name, flow.ENGINE.name)
MANY_FLITS = 100_000_000  # over the whole run: several seconds for the flit engine
LONG_MESSAGE_FLITS = 100  # on average: about where a message costs both engines the same


def choose_engine(program: Program, system: System) -> str:
    is_send = program.kind == Kind.SEND
    messages = program.executions()[is_send]
    flits = (messages * program.bytes[is_send]).sum() / system.end_point.bytes_per_flit
    is_slow = flits > max(MANY_FLITS, LONG_MESSAGE_FLITS * messages.sum())
    return (flow if is_slow and not lacking(flow.ENGINE, needs_of(program, system)) else flit).ENGINE.name
