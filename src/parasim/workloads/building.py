"""`parasim.GraphBuilder`: a workload that is written in Python."""

from collections.abc import Iterable
from typing import Any

from parasim.errors import InputError, located
from parasim.graph.builder import Builder
from parasim.graph.individualise import individualise
from parasim.graph.ir import Graph, Instruction
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.validate import validate
from parasim.io.units import parse_size, parse_time, whole_number
from parasim.workloads.generators.single_collective import Collective

After = Instruction | Iterable[Instruction] | None


class GraphBuilder:
    """Writes the graph of a program that `ranks` ranks all run.

    `compute`, `collective` and `send` each add an instruction and give it. Their `after` is one such instruction or
    a list of them, for which a rank waits first. Without it, the instruction is ready at the start. Their `name` is
    what timelines and tables call it. `graph()` gives the graph.
    """

    def __init__(self, ranks: int, name: str = "program") -> None:
        self._ranks, self._name = Collective.read("ranks", whole_number("ranks", ranks)), str(name)
        self._build = Builder()
        self._instructions: dict[int, Instruction] = {}

    def compute(self, time_s: float | str, *, after: After = None, name: str = "compute") -> Instruction:
        """Every rank computes for `time_s`."""
        seconds = parse_time(time_s, "time_s")
        return self._add(self._build.instruction(str(name), "delay", self._checked(after), seconds=seconds))

    def collective(
        self,
        opcode: str,
        size: Any = 0,
        *,
        groups: Iterable[Iterable[int] | str] | None = None,
        reduction_s: float | str = 0.0,
        after: After = None,
        name: str | None = None,
    ) -> Instruction:
        """A collective of all ranks, or of each of `groups`. The arguments are those of `workloads.collective`."""
        given: dict[str, Any] = {"opcode": opcode, "size": size, "groups": groups, "reduction_s": reduction_s}
        options = Collective(**given, ranks=self._ranks if groups is None else None)
        return self._add(options.instruction(self._build, str(name or options.opcode), self._checked(after)))

    def send(
        self, pairs: Iterable[tuple[int, int]], size: float | str, *, after: After = None, name: str = "send"
    ) -> Instruction:
        """A message of `size` bytes for each `(source, target)` of `pairs`, in which a rank is each at most once.

        What comes after it on a target waits for the arrival. A source goes on once it has sent.
        """
        with located("pairs"):
            groups = tuple(Collective.read("groups", pairs or []))
        size, after, build = parse_size(size), self._checked(after), self._build
        send = build.instruction(str(name), "send", after, groups=groups, bytes_in=size)
        receive = build.instruction(str(name), "recv", after, groups=groups, bytes_out=size)
        send.tag = receive.tag = send.id
        return self._add(build.instruction(str(name), "null", [self._add(send), self._add(receive)]))

    def graph(self, *, loops: int = 1, cores: int = 1) -> Graph | RankGraphs:
        """The graph, which runs `loops` times, one after another.

        A rank runs up to `cores` computations at once. Its messages start only while a core is free, so
        communication needs `cores=2` to overlap a computation.
        """
        loops, build = whole_number("loops", loops), self._build
        entry = build.subroutine("main", list(self._instructions.values()))
        if loops > 1:
            entry.name, entry.count = "body", loops
            condition = build.subroutine("condition", [build.instruction("again", "null")], count=loops)
            entry = build.subroutine(
                "main", [build.instruction("loop", "while", subroutines=(entry, condition))]
            )
        graph = Graph(self._name, entry)
        graph.cores = whole_number("cores", cores)
        validate(graph)
        if graph.ranks == self._ranks:
            return graph
        # One graph for all ranks would end at the last that communicates.
        return RankGraphs(range(self._ranks), lambda rank: individualise(graph, rank))

    def _checked(self, after: After) -> list[Instruction]:
        listed = [] if after is None else list(after) if isinstance(after, Iterable) else [after]
        if any(self._instructions.get(getattr(each, "id", 0)) is not each for each in listed):
            raise InputError("`after` takes what this builder's compute, collective and send have given")
        return listed

    def _add(self, instruction: Instruction) -> Instruction:
        if (last := max(map(max, filter(None, instruction.groups)), default=0)) >= self._ranks:
            raise InputError(f"{instruction.name}: there is no rank {last} among {self._ranks} ranks")
        self._instructions[instruction.id] = instruction
        return instruction
