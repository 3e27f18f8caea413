"""From actions to instructions."""

from collections.abc import Callable
from typing import Any

from parasim.graph import ir
from parasim.graph.ir import Group
from parasim.graph.stream import Stream
from parasim.workloads.generators.single_collective import reduction_subroutine
from parasim.workloads.training.actions import (
    Action,
    Alongside,
    Await,
    Beside,
    Communicate,
    Compute,
    Read,
    Repeat,
)

GroupsOf = Callable[[str, str], tuple[Group, ...]]  # by axis and opcode


def write(actions: list[Action], main: Stream, groups: GroupsOf) -> None:
    side = Stream(main.build, main.instructions)
    for action in actions:
        match action:
            case Compute():
                main.add(
                    action.name, "delay", seconds=action.seconds, ops=action.flops, bytes_out=action.bytes
                )
            case Communicate():
                _communicate(action, main, groups)
            case Alongside():
                fork = main.fork()
                write(action.actions, fork, groups)
                write([action.compute], main, groups)
                main.join(fork)
            case Read():
                main.add("read files", "infeed", seconds=action.seconds, bytes_in=action.bytes)
            case Beside():
                side.join(main)
                write(action.actions, side, groups)
            case Await():
                main.join(side)
                side.tail = []
            case Repeat():
                body = Stream(main.build)
                write(action.actions, body, groups)
                main.add_loop(action.name, action.count, body, Stream(main.build))


def _communicate(action: Communicate, main: Stream, groups: GroupsOf) -> None:
    fields: dict[str, Any] = {"bytes_in" if action.opcode == "send" else "bytes_out": action.bytes}
    if action.pair_sizes:
        fields["subroutines"] = (action.pair_sizes.subroutine(main.build),)
    elif action.reduction_s and action.opcode in ir.REDUCING_OPCODES:
        fields["subroutines"] = (reduction_subroutine(main.build, action.reduction_s),)
    main.add(action.name, action.opcode, groups=groups(action.axis, action.opcode), tag=action.tag, **fields)
