"""Small graphs for tests."""

from parasim.graph.builder import Builder
from parasim.graph.ir import Graph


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
