"""Small graphs for tests."""

from parasim.graph.builder import Builder
from parasim.graph.ir import Graph

UNUSUAL_TEXT = r"""# every form that the grammar allows
name: 'caf\303\251 ' "\x41\u00e9\n\"#" # a comment between strings, with a ' in it
  "µ";
processor_id: -0x1,
entry_subroutine: <
  name: "main" subroutine_root_id: 010 execution_probability: 1.f execution_count: 1
  instructions: [{name: "a" opcode: "delay" instruction_id: 1 seconds: .5E-6 ops: 3F}, <
     opcode: "barrier", instruction_id: 2; operand_ids: [] communication_tag: 18446744073709551615
     communication_groups [{group_ids: [0, 2] group_ids: 1}, {group_ids:3}] >]
  instructions{opcode:"null"instruction_id:8 operand_ids:[1,2,1]}
>
"""


def message(build, source, destination, size, after=(), tag=0):
    """A send and its receive."""
    shared = {"groups": ((source, destination),), "tag": tag}
    return [
        build.instruction("send", "send", after, bytes_in=size, **shared),
        build.instruction("recv", "recv", after, bytes_out=size, **shared),
    ]


def graph_of(build, instructions):
    return Graph("test", build.subroutine("main", instructions))


def messages_graph(messages):
    """From (source, destination, bytes, seconds at which it is sent). Needs as many cores as messages."""
    build, instructions = Builder(), []
    for source, destination, size, start_s in messages:
        wait = build.instruction("wait", "delay", seconds=start_s)
        instructions += [wait, *message(build, source, destination, size, [wait], tag=wait.id)]
    return graph_of(build, instructions)


def loop(build, body, count):
    condition = build.subroutine("condition", [build.instruction("test", "null")], count=count)
    return build.instruction(
        "loop", "while", subroutines=(build.subroutine("body", body, count=count), condition)
    )
