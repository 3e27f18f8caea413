"""Graph files: ParaGraph's protobuf, binary (`.pb`) or text (`.textproto`)."""

from pathlib import Path

from google.protobuf import message, text_format

from parasim.errors import InputError, located
from parasim.files import PathLike, read_bytes, read_text, write_file
from parasim.graph import paragraph_pb2 as pb
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.graph.validate import validate


def read_graph(path: PathLike) -> Graph:
    proto = pb.GraphProto()
    try:
        if _is_binary(path):
            proto.ParseFromString(read_bytes(path))
        else:
            text_format.Parse(read_text(path), proto)
    except (message.DecodeError, text_format.ParseError) as error:
        raise InputError(f"{path}: not a ParaGraph graph: {error}") from None
    graph = Graph(proto.name, _subroutine_of(proto.entry_subroutine), proto.processor_id)
    with located(path):
        validate(graph)
    return graph


def write_graph(graph: Graph, path: PathLike) -> None:
    proto = pb.GraphProto(name=graph.name, processor_id=graph.processor_id)
    _fill(proto.entry_subroutine, graph.entry)
    write_file(path, proto.SerializeToString() if _is_binary(path) else text_format.MessageToString(proto))


def _is_binary(path: PathLike) -> bool:
    extension = Path(path).suffix.lower()
    if extension not in (".pb", ".textproto"):
        raise InputError(f"{path}: a graph file must end in .pb or .textproto")
    return extension == ".pb"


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
