"""A trace file: a header and then nodes, each a protobuf message behind its length."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.files import PathLike, decode_text, read_bytes, write_file
from parasim.io.units import non_negative, whole_number
from parasim.workloads.importers.chakra import trace_pb2 as pb

SCHEMA_VERSION = "0.0.4"
OWN_FORMAT = 2  # of the attributes that start with parasim_. Format 1 has its groups in a metadata node
ALL_RANKS = "0"  # as the name of a group
# By comm_type. The second reduce-scatter is MPI's with equal blocks.
COLLECTIVES = (
    *("all-reduce", "reduce", "all-gather", "gather", "scatter", "broadcast", "all-to-all"),
    *("reduce-scatter", "reduce-scatter", "barrier"),
)
GATHERS = ("all-gather", "gather")  # comm_size is a rank's input, which for these is one block of the vector
_GZIP_MAGIC = b"\x1f\x8b"
# The types that every version of ASTRA-sim reads, where they are not the usual one for the value.
_FIELD_OF_NAME = {"tensor_size": "uint64_val"} | dict.fromkeys(
    ("comm_src", "comm_dst", "comm_tag"), "int32_val"
)
_text = lru_cache(maxsize=2**16)(decode_text)  # names repeat, within a rank and from one to the next
_FIELD_OF_TYPE = {bool: "bool_val", int: "int64_val", float: "double_val", str: "string_val"}


class NodeType(IntEnum):
    INVALID = 0
    METADATA = 1
    LOAD = 2
    STORE = 3
    COMPUTE = 4
    SEND = 5
    RECV = 6
    COLLECTIVE = 7


@dataclass(slots=True)
class Node:
    id: int
    name: str
    type: int
    data_deps: list[int]
    attributes: dict[str, Any] = field(default_factory=dict)
    micros: int = 0
    ctrl_deps: list[int] = field(default_factory=list)
    inputs: str = ""  # of a metadata node

    @property
    def is_on_host(self) -> bool:
        return bool(self.attributes.get("is_cpu_op"))

    def whole(self, name: str, default: int | None = None) -> int:
        if name not in self.attributes and default is None:
            raise InputError(f"it has no {name}")
        return whole_number(name, self.attributes.get(name, default), least=0)

    def number(self, name: str, default: float = 0.0) -> float:
        return non_negative(name, self.attributes.get(name, default))

    def __str__(self) -> str:
        return f"node {self.id} ({self.name!r:.60})"


class Trace(NamedTuple):
    header: dict[str, Any]
    nodes: list[Node]  # by ascending id


def read_trace(path: PathLike) -> Trace:
    data = read_bytes(path)
    with located(path):
        try:
            data = gzip.decompress(data) if data.startswith(_GZIP_MAGIC) else data
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"its gzip compression is damaged or cut short: {error}") from None
        try:
            return _decode(data)
        except (DecodeError, IndexError):
            if data.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
                raise InputError(
                    "this is JSON, not a Chakra trace. chakra_converter makes one of it"
                ) from None
            raise InputError("not a Chakra trace, or one that is damaged or cut short") from None


def write_trace(trace: Trace, path: PathLike) -> None:
    header = pb.Header(version=SCHEMA_VERSION, attr=_attribute_messages(trace.header))
    records = (each.SerializeToString() for each in (header, *map(_node_message, trace.nodes)))
    data = b"".join(_varint(len(record)) + record for record in records)
    write_file(path, gzip.compress(data, mtime=0) if Path(path).suffix.lower() == ".gz" else data)


def _decode(data: bytes) -> Trace:
    records = _records(data)
    first = next(records, b"")
    if first.startswith(b"\x08"):  # a node's id
        raise InputError(
            "it starts with a node, not with GlobalMetadata. Chakra's schema 0.0.4 or later is needed"
        )
    header = _attributes(pb.Header.FromString(first).attr)
    nodes = sorted(
        (_node(pb.Node.FromString(record)) for record in records if record), key=lambda node: node.id
    )
    if not nodes:
        raise InputError("the trace has no nodes")
    limits.check_limit("nodes", len(nodes), limits.MAX_INSTRUCTIONS)
    return Trace(header, nodes)


def _records(data: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(data):
        length = 0
        for start in range(end, end + 5):
            length |= (data[start] & 0x7F) << 7 * (start - end)
            if data[start] < 0x80:
                break
        end = start + 1 + length
        if end > len(data):
            raise DecodeError
        yield data[start + 1 : end]


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _node(message: pb.Node) -> Node:
    return Node(
        message.id,
        _text(message.name),
        message.type,
        list(message.data_deps),
        _attributes(message.attr),
        message.duration_micros,
        list(message.ctrl_deps),
        decode_text(message.inputs.values) if message.type == NodeType.METADATA else "",
    )


def _attributes(messages: Iterable[pb.Attribute]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for message in messages:
        match message.WhichOneof("value"):
            case "string_val":
                values[message.name] = _text(message.string_val)
            case "bool_list":
                values[message.name] = list(message.bool_list.values)
            case str(kind):
                values[message.name] = getattr(message, kind)
    return values


def _node_message(node: Node) -> pb.Node:
    return pb.Node(
        id=node.id,
        name=node.name.encode(),
        type=node.type,
        ctrl_deps=node.ctrl_deps,
        data_deps=node.data_deps,
        duration_micros=node.micros,
        inputs=pb.Arguments(values=node.inputs.encode()) if node.inputs else None,
        attr=_attribute_messages(node.attributes),
    )


def _attribute_messages(values: Mapping[str, Any]) -> Iterator[pb.Attribute]:
    for name, value in values.items():
        kind = _FIELD_OF_NAME.get(name) or _FIELD_OF_TYPE[type(value)]
        held: dict[str, Any] = {kind: value.encode() if isinstance(value, str) else value}
        yield pb.Attribute(name=name, **held)
