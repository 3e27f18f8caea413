"""A parsed HLO module. Its instructions are called ops here, to tell them from a graph's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from parasim.errors import InputError
from parasim.workloads.importers.hlo.shapes import Shape
from parasim.workloads.importers.hlo.syntax import integers


@dataclass(slots=True, eq=False, repr=False)
class Op:
    name: str
    opcode: str
    shape: Shape
    line: int
    operands: tuple[Op, ...] = ()
    literal: str = ""  # of a constant, or a parameter's number
    attributes: dict[str, str] = field(default_factory=dict)
    callees: tuple[Computation, ...] = ()  # a while's body and then its condition; branches in their order

    @property
    def action(self) -> str:
        """The opcode without `-start`: what the op does, whether or not it is asynchronous."""
        return self.opcode.removesuffix("-start")

    @property
    def is_start(self) -> bool:
        return self.opcode.endswith("-start") or self.opcode in ("send", "recv")

    @property
    def is_follow_up(self) -> bool:
        """Whether this only continues or ends an asynchronous op."""
        return self.opcode.endswith(("-done", "-update"))

    @property
    def result(self) -> Shape:
        """The value that the op computes. An asynchronous op's own shape also holds operands and context."""
        members = self.shape.members
        if self.action == "recv" or self.opcode == "copy-start":
            return members[0]
        if self.opcode == "all-reduce-start" and not (members and members[0].is_tuple):
            has_only_results = not members or len(members) == len(self.operands)  # its older form
            return self.shape if has_only_results else members[1]
        return members[1] if self.opcode.endswith("-start") else self.shape

    @property
    def target(self) -> str:
        """The function that a custom call calls."""
        return self.attributes.get("custom_call_target", "").strip('"')

    @property
    def backend_config(self) -> str:
        """As bare text, also where an older dump holds it in a string."""
        return self.attributes.get("backend_config", "").replace('\\"', '"')

    def integers(self, attribute: str) -> list[int]:
        return integers(self.attributes.get(attribute, ""))

    def is_set(self, attribute: str) -> bool:
        return self.attributes.get(attribute) == "true"

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report an error as this op's. The rules expect operands and attributes as XLA prints them."""
        try:
            yield
        except _OpError:
            raise
        except InputError as error:
            raise _OpError(f"line {self.line}, {self.name}: {error}") from None
        except (LookupError, ValueError, ArithmeticError):
            raise _OpError(
                f"line {self.line}, {self.name}: its shape, operands or attributes fit no {self.opcode}"
            ) from None


class _OpError(InputError):
    """An InputError that already names its op."""


@dataclass(slots=True, eq=False, repr=False)
class Computation:
    name: str
    ops: list[Op]  # each after its operands; in a scheduled module, in the order in which they run
    root: Op
    depth: int  # of nested calls, itself included
    expanded_ops: int  # with a copy of each callee at each call

    def walk(self) -> Iterator[Op]:
        """Every op at any depth; those of a callee once for each caller."""
        for op in self.ops:
            yield op
            for callee in op.callees:
                yield from callee.walk()


@dataclass(slots=True, repr=False)
class Module:
    name: str
    attributes: dict[str, str]
    computations: list[Computation]  # each after those that it calls
    entry: Computation
    is_entry_marked: bool  # if not, the last computation stands in

    def ops(self) -> Iterator[Op]:
        """Every op of the text once, also those that the entry does not reach."""
        for computation in self.computations:
            yield from computation.ops
