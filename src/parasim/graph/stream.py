"""Writing instructions that run one after another."""

from dataclasses import dataclass, field
from typing import Any

from parasim.graph.builder import Builder
from parasim.graph.ir import Instruction, Subroutine


@dataclass
class Stream:
    """The instructions of one subroutine. Each new one waits for `tail`, and then is the tail."""

    build: Builder
    instructions: list[Instruction] = field(default_factory=list)
    tail: list[Instruction] = field(default_factory=list)

    def add(self, name: str, opcode: str, **fields: Any) -> None:
        self.tail = [self.build.instruction(name, opcode, self.tail, **fields)]
        self.instructions += self.tail

    def add_loop(self, name: str, count: int, body: "Stream", condition: "Stream") -> None:
        parts = (
            body.subroutine(f"{name}_body", count=count),
            condition.subroutine(f"{name}_test", count=count),
        )
        self.add(name, "while", subroutines=parts)

    def fork(self) -> "Stream":
        """A stream beside this one, from its present point."""
        return Stream(self.build, self.instructions, self.tail)

    def join(self, fork: "Stream") -> None:
        self.tail = list({each.id: each for each in [*self.tail, *fork.tail]}.values())

    def subroutine(self, name: str, **fields: Any) -> Subroutine:
        return self.build.subroutine(name, self.instructions, **fields)
