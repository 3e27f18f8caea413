"""An HLO module as a graph, or as a graph a rank if the ranks' work differs."""

from typing import Any

from parasim.errors import located, unknown
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.stream import Stream
from parasim.io.files import PathLike
from parasim.workloads.importers.hlo import caveats
from parasim.workloads.importers.hlo.by_rank import rank_graphs
from parasim.workloads.importers.hlo.control_flow import ControlFlow
from parasim.workloads.importers.hlo.costs import Costs
from parasim.workloads.importers.hlo.merge import MergedProfile
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.importers.hlo.parser import read_module
from parasim.workloads.importers.hlo.steps import (
    Caveat,
    Delay,
    Draw,
    Fork,
    Loop,
    Start,
    Step,
    Transfer,
    Wait,
    outside_loops,
)
from parasim.workloads.importers.hlo.stream import GraphWriter
from parasim.workloads.importers.hlo.timeline import Timeline
from parasim.workloads.importers.hlo.timing import Timing
from parasim.workloads.importers.hlo.transfers import find_devices, written_groups


class HloImport:
    """A module, all that is known of it, and its `graph`. The options are the fields of ImportOptions."""

    def __init__(self, path: PathLike, **given: Any) -> None:
        self.path = path
        with located(path):
            self.options = options = ImportOptions.of(given)
        self.processor = options.processor_or("TPUv3" if options.profile else "V100")
        self.module = module = read_module(path)
        with located(path):
            self.costs = Costs(module)
            self.devices = find_devices(module.ops(), module.attributes, options.ranks)
            self.profile = (
                MergedProfile(options.profile, module, self.devices.count) if options.profile else None
            )
            self._check_names()
        self.executions: dict[Op, float] = {}  # of each transfer in the graph, by a device, on average
        self.simulated_trips: dict[Op, int] = {}
        self.overlaps = False  # whether any work is scheduled while a transfer is under way
        self._writer = GraphWriter(self.devices, self.processor, options.reduction_traffic, module.ops())
        self._caveats = caveats.Caveats()
        self._forks: dict[Start, Stream] = {}
        self.graph = self._graph()

    def _graph(self) -> Graph | RankGraphs:
        module, writer = self.module, self._writer
        with located(self.path):
            timing = Timing(self.costs, self.processor, self.options, self.profile, self._caveats)
            timeline = Timeline(self.devices, writer.messages)
            flow = ControlFlow(module, self.devices, self.options, self.profile, timing, timeline)
            self.simulated_trips = flow.loops.trip_counts
            graph = writer.graph(module.name, lambda main: self._write(timeline.steps, main, 1, 1))
            timing.check_times_used(module)
        graph.cores = 1 + self.overlaps
        caveats.warn_if_cut_short(self.path, module)
        caveats.warn_if_unfinished(self.path, module)
        self._caveats.warn(self.path)
        return rank_graphs(graph, self.devices.ranks, writer.restrictions) if writer.restrictions else graph

    def _check_names(self) -> None:
        ops = list(self.module.ops())
        for option, opcode in (("trip_counts", "while"), ("branch_probabilities", "conditional")):
            names = [op.name for op in ops if op.opcode == opcode]
            for name in getattr(self.options, option):
                if name not in names:
                    raise unknown(f"{opcode} in {option}:", name, names or ["none, as the module has none"])

    def _write(self, steps: list[Step], stream: Stream, repeats: int, chance: float) -> None:
        """Add the steps, which the loops around them repeat and the branches around them have a chance to run."""
        under_way: dict[Start, frozenset[int]] = {}  # with the ranks that have yet to wait
        for step in steps:
            tail = stream.tail
            match step:
                case Caveat():
                    self._caveats.note(step.wording, step.name)
                case Delay():
                    self._add_delay(step, stream)
                case Transfer():
                    self._add_transfer(step, stream, repeats, chance)
                case Fork():
                    self._forks[step.start], under_way[step.start] = stream.fork(), step.start.ranks
                    self._write(step.steps, self._forks[step.start], repeats, chance)
                case Wait():
                    self._add_wait(step, stream, under_way)
                    continue
                case Loop():
                    self._add_loop(step, stream, repeats * step.count, chance)
                case Draw():
                    self._add_draw(step, stream, repeats, chance, under_way)
            self.overlaps |= bool(under_way) and stream.tail is not tail

    def _add_delay(self, delay: Delay, stream: Stream) -> None:
        op, work = delay.op, delay.work
        opcode = op.opcode if op.opcode in ("infeed", "outfeed") else "delay"
        costs = {"ops": work.flops, "transcendentals": work.transcendentals, "bytes_out": work.bytes_accessed}
        self._writer.add_for(delay.ranks, stream, op.name, opcode, seconds=delay.seconds, **costs)

    def _add_transfer(self, transfer: Transfer, stream: Stream, repeats: int, chance: float) -> None:
        op, share = transfer.op, len(transfer.ranks) / self.devices.ranks
        runs = repeats * chance
        self.executions[op] = self.executions.get(op, 0) + (runs if share == 1 else runs * share)
        if op.action in ("send", "recv") and not written_groups(op):
            self._caveats.note(caveats.UNKNOWN_PEERS, op.name)
        if op.action == "ragged-all-to-all":
            self._caveats.note(caveats.RAGGED, op.name)
        if "_xla_send_recv_validation" in op.attributes.get("frontend_attributes", ""):
            self._caveats.note(caveats.SKIPPED_ITERATIONS, op.name)
        self._writer.add_step(stream, transfer, repeats)

    def _add_wait(self, wait: Wait, stream: Stream, under_way: dict[Start, frozenset[int]]) -> None:
        for start in wait.starts:
            fork = self._forks.get(start)
            if fork is None or fork.instructions is not stream.instructions:
                continue  # one end is in a drawn branch, which has its warning
            if start.ranks <= wait.ranks:
                stream.join(fork)
            else:
                self._writer.add_for(wait.ranks, stream, wait.op.name, "null", fork)
            if waiting := under_way.pop(start, frozenset()) - wait.ranks:
                under_way[start] = waiting

    def _add_loop(self, loop: Loop, stream: Stream, repeats: int, chance: float) -> None:
        body, condition = self._writer.stream(), self._writer.stream()
        self._write(loop.body, body, repeats, chance)
        self._write(loop.condition, condition, repeats, chance)
        if body.instructions or condition.instructions:
            stream.add_loop(loop.op.name, loop.count, body, condition)

    def _add_draw(
        self, draw: Draw, stream: Stream, repeats: int, chance: float, under_way: dict[Start, frozenset[int]]
    ) -> None:
        branches = []
        for branch in draw.branches:
            inner = self._writer.stream()
            self._write(branch.steps, inner, repeats, chance * branch.probability)
            branches.append(inner.subroutine(branch.name, probability=branch.probability))
        stream.add(draw.op.name, "conditional", subroutines=tuple(branches))
        self.overlaps |= bool(under_way)
        for step in outside_loops([draw]):
            if isinstance(step, Wait):  # no instruction in a branch can wait for one outside
                self._add_wait(step, stream, under_way)
