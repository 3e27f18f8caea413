"""HLO text to a Module."""

import re
from collections.abc import Callable

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.files import PathLike, read_text
from parasim.workloads.importers.hlo.module import Computation, Module, Op
from parasim.workloads.importers.hlo.shapes import parse_shape
from parasim.workloads.importers.hlo.shorthand import bind_late, implied_shape
from parasim.workloads.importers.hlo.syntax import (
    BRACKETED,
    NAME,
    SHAPE,
    STRING,
    excerpt,
    items,
    without_comments,
)
from parasim.workloads.importers.hlo.transfers import check_known, is_transfer

_HEADER = re.compile(rf"HloModule\s+%?({NAME})")
_SOURCE_TABLE = re.compile(
    rf"(?:FileNames|FunctionNames|FileLocations|StackFrames)(?:\s++\d++ ++(?:{STRING}|\{{[^{{}}]*+\}}))*+"
)
_COMPUTATION = re.compile(rf"(ENTRY\s+)?%?({NAME})\s*+(?:(?=\(){BRACKETED}\s*+->\s*+{SHAPE}\s*+)?\{{")
_COMPUTATION_END = re.compile(r"\}")
_OP = re.compile(rf"(ROOT\s+)?%?({NAME})\s*+=\s*+({SHAPE})?\s*+([a-z][\w-]*+)(?=\()({BRACKETED})")
_OPERAND = re.compile(rf"(?:({SHAPE})\s*+)?%?({NAME})")
# The one value with loose commas.
_MESH = r"(?:maximal_)?mesh\[[^\]]*+\](?:\s*+,\s*+device_ids=\([^{]*+)?\s*+\{[^{}]*+\}"
_ATTRIBUTE = re.compile(rf',\s*+({NAME})\s*+=\s*+({_MESH}|(?:[^\s,()\[\]{{}}"]++|{STRING}|{BRACKETED})++)')
_SPACE = re.compile(r"\s*")

_CALLEE_ATTRIBUTES = (
    "calls",
    "to_apply",
    "body",
    "condition",
    "true_computation",
    "false_computation",
    "branch_computations",
    "called_computations",
    "select",
    "scatter",
)
_LEAST_CALLEES = {"while": 2, "conditional": 1, "call": 1, "fusion": 1, "async-start": 1}


def read_module(path: PathLike) -> Module:
    text = read_text(path)
    with located(path):
        return parse_module(text)


def parse_module(text: str) -> Module:
    if re.match(r"\s*(#loc|module\s+(@|\{|attributes))", text):
        raise InputError(
            "this is StableHLO, not HLO. In JAX, save jit(f).lower(...).compile().as_text(), with .compile()"
        )
    reader = _Reader(text)
    try:
        return reader.module()
    except InputError as error:
        raise InputError(f"line {reader.line}: {error}") from None


def parse_lone_op(text: str, line: int) -> Op:
    """An op outside its module, as a profile quotes it. Its operands are only names and shapes."""

    def stand_in(name: str, shape: str | None) -> Op:
        return Op(name, "parameter", parse_shape(shape or "()"), line)

    reader = _Reader(text)
    op, _ = reader.op(stand_in, lambda _: ())
    if is_transfer(op) and reader.position < len(reader.text):  # other ops can do without their attributes
        raise reader.expected("the attributes of a transfer, whole")
    op.line = line
    return op


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = without_comments(text).rstrip()
        self.position = self.after_space(0)
        self.computations: dict[str, Computation] = {}
        self.line = 1  # of what is being read
        self.counted_to = 0

    def module(self) -> Module:
        header = self.take(_HEADER)
        attributes = self.attributes()
        entry = None
        while self.position < len(self.text) or not self.computations:
            self.count_lines()
            if self.take(_HEADER):
                raise InputError("a second module starts here. Save each in a file of its own")
            if start := self.take(_COMPUTATION):
                computation = self.computation(start[2])
                entry = computation if start[1] else entry
            elif not self.take(_SOURCE_TABLE):
                raise self.expected("an HLO computation, such as `ENTRY main {`")
        computations = list(self.computations.values())
        main = entry or computations[-1]
        return Module(header[1] if header else main.name, attributes, computations, main, entry is not None)

    def computation(self, name: str) -> Computation:
        if name in self.computations:
            raise InputError(f"a second computation is called {name}")
        ops, root = self.ops()
        callees = [callee for op in ops for callee in op.callees]
        depth = 1 + max((callee.depth for callee in callees), default=0)
        expanded_ops = len(ops) + sum(callee.expanded_ops for callee in callees)
        limits.check_limit("levels of nested computations", depth, limits.MAX_NESTING)
        limits.check_limit("instructions, with every call expanded,", expanded_ops, limits.MAX_INSTRUCTIONS)
        self.attributes()
        self.computations[name] = Computation(name, ops, root, depth, expanded_ops)
        return self.computations[name]

    def ops(self) -> tuple[list[Op], Op]:
        """The ops up to the closing brace, and the root among them."""
        ops: dict[str, Op] = {}

        def earlier(name: str, _shape: str | None) -> Op:
            if name not in ops:
                raise InputError(f"the operand {name} is not defined above, in this computation")
            return ops[name]

        root = None
        while not (ops and self.take(_COMPUTATION_END)):
            op, is_root = self.op(earlier, self.callees)
            if ops.setdefault(op.name, op) is not op:
                raise InputError(f"a second instruction is called {op.name}")
            root = op if is_root else root
        bind_late(list(ops.values()))
        return list(ops.values()), root or op

    def op(
        self, operand_of: Callable[[str, str | None], Op], callees_of: Callable[[Op], tuple[Computation, ...]]
    ) -> tuple[Op, bool]:
        self.count_lines()
        found = self.take(_OP)
        if not found:
            raise self.expected("an instruction, `name = shape opcode(operands)`")
        root_mark, name, shape, opcode, arguments = found.groups()
        op = Op(name, opcode, parse_shape(shape or "()"), self.line, attributes=self.attributes())
        if opcode in ("constant", "parameter"):
            op.literal = arguments[1:-1].strip()
        else:
            op.operands = tuple(operand_of(*_name_and_shape(each)) for each in items(arguments[1:-1]))
        check_known(op)
        op.callees = callees_of(op)
        if not shape:
            op.shape = implied_shape(op)
        return op, bool(root_mark)

    def callees(self, op: Op) -> tuple[Computation, ...]:
        if op.is_follow_up:  # older dumps repeat the start's callee
            return ()
        lists = [op.attributes[key] for key in _CALLEE_ATTRIBUTES if key in op.attributes]
        if any("=" in each for each in lists):
            raise InputError(
                f"{op.name} holds its computation in braces. Define that above, and call it by name"
            )
        names = [name.lstrip("%") for each in lists for name in items(each.strip("{}"))]
        for name in names:
            if name not in self.computations:
                raise InputError(f"{op.name} calls {excerpt(name)}, which is not defined above")
        if len(names) < _LEAST_CALLEES.get(op.opcode, 0):
            raise InputError(f"the {op.opcode} {op.name} does not name the computations that it runs")
        return tuple(self.computations[name] for name in names)

    def attributes(self) -> dict[str, str]:
        attributes = {}
        while found := self.take(_ATTRIBUTE):
            attributes[found[1]] = found[2]
        return attributes

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        if found:
            self.position = self.after_space(found.end())
        return found

    def after_space(self, position: int) -> int:
        space = _SPACE.match(self.text, position)
        return space.end() if space else position

    def count_lines(self) -> None:
        self.line += self.text.count("\n", self.counted_to, self.position)
        self.counted_to = self.position

    def expected(self, what: str) -> InputError:
        rest = self.text[self.position : self.position + 100]
        return InputError(f"expected {what}, but " + (f"found {excerpt(rest)}" if rest else "the text ends"))


def _name_and_shape(operand: str) -> tuple[str, str | None]:
    found = _OPERAND.fullmatch(operand)
    if not found:
        raise InputError(f"{excerpt(operand)} is not an operand")
    return found[2], found[1]
