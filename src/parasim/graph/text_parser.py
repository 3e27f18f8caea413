"""Reading graphs in protobuf's text format. Protobuf's own parser for Python is ten times slower."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import length_hint
from typing import Any

from parasim import limits
from parasim.errors import InputError, unknown
from parasim.graph.ir import COSTS, Graph, Instruction, Subroutine
from parasim.graph.text_values import (
    BLANK,
    QUOTED,
    expected,
    parse_double,
    parse_int64,
    parse_string,
    parse_uint64,
)

# A word (with the colon that touches it), a run of strings (which join), a negative number, or one other
# character. The last token is always empty.
_TOKEN = re.compile(rf"{BLANK}([\w.][\w.+-]*+:?|(?:(?:{QUOTED}){BLANK})++|-{BLANK}[\w.+-]++|.|\Z)", re.ASCII)
_END = ""
_SEPARATORS = {",", ";"}
_CLOSER_OF = {"{": "}", "<": ">"}
_MAX_DEPTH = 2 * limits.MAX_NESTING + 4  # a subroutine and an instruction a level, and a little room


@dataclass(frozen=True, slots=True)
class _Field:
    attribute: str
    kind: "Callable[[str], Any] | _Message"
    repeated: bool = False


@dataclass
class _Message:
    build: Callable[..., Any]
    fields: dict[str, _Field]

    @cached_property
    def plain_fields(self) -> dict[str, tuple[str, Callable[[str], Any]]]:
        """The attribute and parser of each single string or number, by the token that usually begins it."""
        return {
            f"{name}:": (field.attribute, field.kind)
            for name, field in self.fields.items()
            if not field.repeated and not isinstance(field.kind, _Message)
        }


def _graph(name: str = "", processor_id: int = 0, entry: Subroutine | None = None) -> Graph:
    return Graph(name, entry or _subroutine(), processor_id)


def _subroutine(
    name: str = "", root_id: int = 0, probability: float = 0.0, count: int = 0, instructions: Any = ()
) -> Subroutine:
    return Subroutine(name, root_id, list(instructions), probability, count)


def _instruction(name: str = "", opcode: str = "", id: int = 0, **fields: Any) -> Instruction:
    instruction = Instruction(name, opcode, id, **fields)
    instruction.groups = tuple(instruction.groups)
    instruction.operand_ids = tuple(dict.fromkeys(instruction.operand_ids))
    instruction.subroutines = tuple(instruction.subroutines)
    return instruction


_GROUP = _Message(lambda ranks=(): tuple(ranks), {"group_ids": _Field("ranks", parse_int64, repeated=True)})
_SUBROUTINE = _Message(
    _subroutine,
    {
        "name": _Field("name", parse_string),
        "subroutine_root_id": _Field("root_id", parse_int64),
        "execution_probability": _Field("probability", parse_double),
        "execution_count": _Field("count", parse_int64),
    },
)
_INSTRUCTION = _Message(
    _instruction,
    {
        "name": _Field("name", parse_string),
        "opcode": _Field("opcode", parse_string),
        "instruction_id": _Field("id", parse_int64),
        **{cost: _Field(cost, parse_double) for cost in COSTS},
        "bonded_instruction_id": _Field("bonded_id", parse_int64),
        "communication_tag": _Field("tag", parse_uint64),
        "communication_groups": _Field("groups", _GROUP, repeated=True),
        "operand_ids": _Field("operand_ids", parse_int64, repeated=True),
        "inner_subroutines": _Field("subroutines", _SUBROUTINE, repeated=True),
    },
)
_SUBROUTINE.fields["instructions"] = _Field("instructions", _INSTRUCTION, repeated=True)
_GRAPH = _Message(
    _graph,
    {
        "name": _Field("name", parse_string),
        "processor_id": _Field("processor_id", parse_int64),
        "entry_subroutine": _Field("entry", _SUBROUTINE),
    },
)


def parse_graph(text: str) -> Graph:
    """The graph in `text`, not yet validated. An InputError begins with the line and column."""
    tokens = _TOKEN.findall(text)
    unread = iter(tokens)
    try:
        return _Parser(unread.__next__).message(_GRAPH, _END, depth=0)
    except InputError as error:
        last_read = len(tokens) - length_hint(unread) - 1
        offset = next(islice(_TOKEN.finditer(text), last_read, None)).start(1)
        line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
        raise InputError(f"line {line}, column {column}: {error}") from None


@dataclass(slots=True)
class _Parser:
    """Recursive descent. Whatever it raises is about the token that it read last."""

    read: Callable[[], str]

    def message(self, message: _Message, closer: str, depth: int) -> Any:
        read, plain_fields = self.read, message.plain_fields
        values: dict[str, Any] = {}
        token = read()
        while token != closer:
            if (plain := plain_fields.get(token)) and plain[0] not in values:  # a short cut for most fields
                attribute, parse = plain
                values[attribute] = parse(read())
            elif field := message.fields.get(token.removesuffix(":")):
                self.add_field(values, field, token, depth)
            else:
                raise _not_a_field(token.removesuffix(":") or token, message, closer)
            token = read()
            if token in _SEPARATORS:
                token = read()
        return message.build(**values)

    def add_field(self, values: dict[str, Any], field: _Field, name: str, depth: int) -> None:
        if not field.repeated and values.get(field.attribute):
            raise InputError(f"{name.removesuffix(':')} is given twice")
        token = self.read()
        if name[-1] != ":":
            if token == ":":
                token = self.read()
            elif not isinstance(field.kind, _Message):
                raise expected(f"':' after {name}", token)
        if not field.repeated:
            values[field.attribute] = self.value(field, token, depth)
        elif token == "[":
            values.setdefault(field.attribute, []).extend(self.bracketed_list(field, depth))
        else:
            values.setdefault(field.attribute, []).append(self.value(field, token, depth))

    def value(self, field: _Field, token: str, depth: int) -> Any:
        if not isinstance(field.kind, _Message):
            return field.kind(token)
        if token not in _CLOSER_OF:
            raise expected("'{'", token)
        if depth > _MAX_DEPTH:
            raise InputError(f"subroutines nest deeper than ParaSim's limit of {limits.MAX_NESTING}")
        return self.message(field.kind, _CLOSER_OF[token], depth + 1)

    def bracketed_list(self, field: _Field, depth: int) -> list[Any]:
        token = self.read()
        if token == "]":
            return []
        members = [self.value(field, token, depth)]
        while (token := self.read()) == ",":
            members.append(self.value(field, self.read(), depth))
        if token != "]":
            raise expected("',' or ']'", token)
        return members


def _not_a_field(token: str, message: _Message, closer: str) -> InputError:
    if token.isidentifier():
        return unknown("field", token[:60], message.fields)
    return expected(f"a field's name or {closer!r}" if closer else "a field's name", token)
