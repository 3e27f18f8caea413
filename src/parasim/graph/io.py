"""Graph files: ParaGraph's protobuf, binary (`.pb`) or text (`.textproto`)."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from google.protobuf.message import DecodeError

from parasim.errors import InputError, located
from parasim.graph import paragraph_pb2 as pb
from parasim.graph.facts import facts_in, name_with
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.text_parser import parse_graph
from parasim.graph.text_printer import format_graph
from parasim.graph.validate import validate
from parasim.io.files import PathLike, read_bytes, read_text, write_file

GRAPH_EXTENSIONS = (".pb", ".textproto")


def read_graph(path: PathLike, check: Callable[[Graph], None] = validate) -> Graph:
    content = read_bytes(path) if is_binary(path) else read_text(path)
    with located(path), _garbage_collector_paused():
        graph = _decode(content) if isinstance(content, bytes) else parse_graph(content)
        if not graph.entry.instructions:
            raise InputError("not a ParaGraph graph: it has no entry_subroutine with instructions")
        graph.name, graph.facts = facts_in(graph.name)
        check(graph)
    return graph


def write_graph(graph: Graph, path: PathLike) -> None:
    graph = replace(graph, name=name_with(graph.name, graph.facts))
    write_file(path, _encode(graph) if is_binary(path) else format_graph(graph))


def is_binary(path: PathLike) -> bool:
    """Which of the two encodings the file's extension asks for."""
    extension = Path(path).suffix.lower()
    if extension not in GRAPH_EXTENSIONS:
        raise InputError(f"{path}: a graph file must end in .pb or .textproto")
    return extension == ".pb"


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """A graph has no reference cycles, and searching it for them while it grows slows reading by a third."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _decode(data: bytes) -> Graph:
    try:
        proto = pb.GraphProto.FromString(data)
    except DecodeError:
        if b"entry_subroutine" in data:
            raise InputError("this graph is text, so its name must end in .textproto") from None
        raise InputError("not a ParaGraph graph, or one that is damaged or cut short") from None
    return Graph(proto.name, _subroutine_of(proto.entry_subroutine), proto.processor_id)


def _encode(graph: Graph) -> bytes:
    proto = pb.GraphProto(name=graph.name, processor_id=graph.processor_id)
    _fill(proto.entry_subroutine, graph.entry)
    return proto.SerializeToString()


def _subroutine_of(proto: pb.SubroutineProto) -> Subroutine:
    instructions = [
        Instruction(
            each.name,
            each.opcode,
            each.instruction_id,
            each.ops,
            each.bytes_in,
            each.bytes_out,
            each.transcendentals,
            each.seconds,
            each.bonded_instruction_id,
            each.communication_tag,
            tuple(tuple(group.group_ids) for group in each.communication_groups),
            tuple(dict.fromkeys(each.operand_ids)),
            tuple(map(_subroutine_of, each.inner_subroutines)),
        )
        for each in proto.instructions
    ]
    return Subroutine(
        proto.name, proto.subroutine_root_id, instructions, proto.execution_probability, proto.execution_count
    )


def _fill(proto: pb.SubroutineProto, subroutine: Subroutine) -> None:
    proto.name = subroutine.name
    proto.subroutine_root_id = subroutine.root_id
    proto.execution_probability = subroutine.probability
    proto.execution_count = subroutine.count
    for each in subroutine.instructions:
        added = proto.instructions.add(
            name=each.name,
            opcode=each.opcode,
            instruction_id=each.id,
            ops=each.ops,
            bytes_in=each.bytes_in,
            bytes_out=each.bytes_out,
            transcendentals=each.transcendentals,
            seconds=each.seconds,
            bonded_instruction_id=each.bonded_id,
            communication_tag=each.tag,
            operand_ids=each.operand_ids,
        )
        for group in each.groups:
            added.communication_groups.add(group_ids=group)
        for inner in each.subroutines:
            _fill(added.inner_subroutines.add(), inner)
