"""`engine: auto`: the flit engine, unless that would be slow and the flow engine much faster."""

from parasim.engines.flow.scope import check_system
from parasim.errors import InputError
from parasim.network.system import System
from parasim.translation.program import Kind, Program

MANY_FLITS = 100_000_000  # over the whole run: several seconds for the flit engine
LONG_MESSAGE_FLITS = 100  # on average: about where a message costs both engines the same


def choose_engine(program: Program, system: System) -> str:
    is_send = program.kind == Kind.SEND
    messages = program.executions()[is_send]
    flits = (messages * program.bytes[is_send]).sum() / system.end_point.bytes_per_flit
    if flits <= max(MANY_FLITS, LONG_MESSAGE_FLITS * messages.sum()):
        return "flit"
    try:
        check_system(system)
    except InputError:
        return "flit"
    return "flow"
