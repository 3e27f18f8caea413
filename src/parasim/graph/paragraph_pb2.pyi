from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GraphProto(_message.Message):
    __slots__ = ("name", "processor_id", "entry_subroutine")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PROCESSOR_ID_FIELD_NUMBER: _ClassVar[int]
    ENTRY_SUBROUTINE_FIELD_NUMBER: _ClassVar[int]
    name: str
    processor_id: int
    entry_subroutine: SubroutineProto
    def __init__(self, name: _Optional[str] = ..., processor_id: _Optional[int] = ..., entry_subroutine: _Optional[_Union[SubroutineProto, _Mapping]] = ...) -> None: ...

class SubroutineProto(_message.Message):
    __slots__ = ("name", "subroutine_root_id", "execution_probability", "execution_count", "instructions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUBROUTINE_ROOT_ID_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    subroutine_root_id: int
    execution_probability: float
    execution_count: int
    instructions: _containers.RepeatedCompositeFieldContainer[InstructionProto]
    def __init__(self, name: _Optional[str] = ..., subroutine_root_id: _Optional[int] = ..., execution_probability: _Optional[float] = ..., execution_count: _Optional[int] = ..., instructions: _Optional[_Iterable[_Union[InstructionProto, _Mapping]]] = ...) -> None: ...

class InstructionProto(_message.Message):
    __slots__ = ("name", "opcode", "instruction_id", "ops", "bytes_in", "bytes_out", "transcendentals", "seconds", "bonded_instruction_id", "communication_tag", "communication_groups", "operand_ids", "inner_subroutines")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPCODE_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_ID_FIELD_NUMBER: _ClassVar[int]
    OPS_FIELD_NUMBER: _ClassVar[int]
    BYTES_IN_FIELD_NUMBER: _ClassVar[int]
    BYTES_OUT_FIELD_NUMBER: _ClassVar[int]
    TRANSCENDENTALS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    BONDED_INSTRUCTION_ID_FIELD_NUMBER: _ClassVar[int]
    COMMUNICATION_TAG_FIELD_NUMBER: _ClassVar[int]
    COMMUNICATION_GROUPS_FIELD_NUMBER: _ClassVar[int]
    OPERAND_IDS_FIELD_NUMBER: _ClassVar[int]
    INNER_SUBROUTINES_FIELD_NUMBER: _ClassVar[int]
    name: str
    opcode: str
    instruction_id: int
    ops: float
    bytes_in: float
    bytes_out: float
    transcendentals: float
    seconds: float
    bonded_instruction_id: int
    communication_tag: int
    communication_groups: _containers.RepeatedCompositeFieldContainer[CommunicationGroupProto]
    operand_ids: _containers.RepeatedScalarFieldContainer[int]
    inner_subroutines: _containers.RepeatedCompositeFieldContainer[SubroutineProto]
    def __init__(self, name: _Optional[str] = ..., opcode: _Optional[str] = ..., instruction_id: _Optional[int] = ..., ops: _Optional[float] = ..., bytes_in: _Optional[float] = ..., bytes_out: _Optional[float] = ..., transcendentals: _Optional[float] = ..., seconds: _Optional[float] = ..., bonded_instruction_id: _Optional[int] = ..., communication_tag: _Optional[int] = ..., communication_groups: _Optional[_Iterable[_Union[CommunicationGroupProto, _Mapping]]] = ..., operand_ids: _Optional[_Iterable[int]] = ..., inner_subroutines: _Optional[_Iterable[_Union[SubroutineProto, _Mapping]]] = ...) -> None: ...

class CommunicationGroupProto(_message.Message):
    __slots__ = ("group_ids",)
    GROUP_IDS_FIELD_NUMBER: _ClassVar[int]
    group_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, group_ids: _Optional[_Iterable[int]] = ...) -> None: ...
