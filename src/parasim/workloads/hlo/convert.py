"""An HLO module as a graph.

A device runs its ops one after another, in the order of the text, which is the schedule if there is one.
Only asynchronous communication runs beside them, from its start to its done.
"""

import math
from typing import Any

from parasim.errors import InputError, located, unknown
from parasim.files import PathLike
from parasim.graph.ir import Graph
from parasim.graph.stream import Stream
from parasim.workloads.hlo import caveats
from parasim.workloads.hlo.costs import Costs
from parasim.workloads.hlo.merge import MergedProfile
from parasim.workloads.hlo.module import Computation, Op
from parasim.workloads.hlo.options import ImportOptions
from parasim.workloads.hlo.parser import read_module
from parasim.workloads.hlo.stream import GraphWriter
from parasim.workloads.hlo.transfers import find_devices, is_network_transfer, is_transfer, written_groups
from parasim.workloads.hlo.trip_counts import trip_counts
from parasim.workloads.hlo.work import Work

_ONLY_POINTERS = ("tuple", "opt-barrier")  # XLA counts bytes for these, but no code runs


class HloImport:
    """A module, all that is known of it, and its `graph`. The options are the fields of ImportOptions."""

    def __init__(self, path: PathLike, **given: Any) -> None:
        self.path = path
        has_profile = given.get("profile") is not None
        with located(path):
            self.options = options = ImportOptions.of(
                "an HLO module" + " with a profile" * has_profile, given
            )
        self.processor = options.processor_or("TPUv3" if has_profile else "V100")
        self.module = module = read_module(path)
        with located(path):
            self.costs = Costs(module)
            self.trip_counts = trip_counts(module)
            self.devices = find_devices(module.ops(), module.attributes, options.ranks)
            self.profile = (
                MergedProfile(options.profile, module, self.devices.count) if options.profile else None
            )
            self._check_names()
        self.executions: dict[Op, float] = {}  # of each transfer in the graph, by a device, on average
        self.simulated_trips: dict[Op, int] = {}
        self.overlaps = False  # whether any work is scheduled while a transfer is under way
        self._writer = GraphWriter(self.devices, self.processor, options.reduction_traffic)
        self._caveats = caveats.Caveats()
        self._unused_times = set(options.op_seconds)
        self.graph = self._graph()

    def _graph(self) -> Graph:
        with located(self.path):
            graph = self._writer.graph(self.module.name, lambda main: self._run(self.module.entry, main, 1))
            if self._unused_times:
                raise InputError(
                    f"op_seconds names {', '.join(sorted(self._unused_times))}, but no op that runs outside "
                    "a fusion has that name, opcode or custom call target"
                )
        graph.cores = 1 + self.overlaps
        caveats.warn_if_cut_short(self.path, self.module)
        caveats.warn_if_unfinished(self.path, self.module)
        self._caveats.warn(self.path)
        return graph

    def _check_names(self) -> None:
        ops = list(self.module.ops())
        for option, opcode in (("trip_counts", "while"), ("branch_probabilities", "conditional")):
            names = [op.name for op in ops if op.opcode == opcode]
            for name in getattr(self.options, option):
                if name not in names:
                    raise unknown(f"{opcode} in {option}:", name, names or ["none, as the module has none"])

    def _run(self, computation: Computation, stream: Stream, runs: float) -> None:
        """Add the computation, which a device comes to `runs` times, to the stream."""
        under_way: dict[object, Stream] = {}
        for op in computation.ops:
            if op.is_follow_up and op.operands and op.operands[0] in under_way:
                under_way[op] = under_way.pop(op.operands[0])
                if op.opcode.endswith("-done"):
                    stream.join(under_way.pop(op))
            elif op.opcode == "fusion" and _communicates(op):
                self._add_communicating_fusion(op, stream, runs, under_way)
            elif _is_asynchronous(op) and _communicates(op):
                under_way[op] = stream.fork()
                self._add(op, under_way[op], runs)
            else:
                tail = stream.tail
                self._add(op, stream, runs)
                self.overlaps |= bool(under_way) and stream.tail is not tail

    def _add(self, op: Op, stream: Stream, runs: float) -> None:
        if (seconds := self._given_seconds(op)) is not None:
            self._add_delay(op, stream, self.costs.of_op[op], seconds)
        elif op.action == "while":
            self._add_loop(op, stream, runs)
        elif op.action == "conditional":
            self._add_conditional(op, stream, runs)
        elif op.action in ("call", "async") and op.callees:
            self._run(op.callees[0], stream, runs)
        elif self._is_dropped(op):
            return
        elif is_network_transfer(op):
            self._add_transfer(op, stream, runs)
        else:
            self._add_delay(op, stream, *self._work_and_seconds(op))

    def _add_delay(self, op: Op, stream: Stream, work: Work, seconds: float) -> None:
        if seconds:
            opcode = op.opcode if op.opcode in ("infeed", "outfeed") else "delay"
            costs = {
                "ops": work.flops,
                "transcendentals": work.transcendentals,
                "bytes_out": work.bytes_accessed,
            }
            stream.add(op.name, opcode, seconds=seconds, **costs)

    def _add_transfer(self, op: Op, stream: Stream, runs: float) -> None:
        self.executions[op] = self.executions.get(op, 0) + runs
        if op.opcode in ("send", "recv") and not written_groups(op):
            self._caveats.note(caveats.UNKNOWN_PEERS, op.name)
        if op.action == "ragged-all-to-all":
            self._caveats.note(caveats.RAGGED, op.name)
        self._writer.add_transfer(stream, op)

    def _add_communicating_fusion(
        self, fusion: Op, stream: Stream, runs: float, under_way: dict[object, Stream]
    ) -> None:
        """A TPU spreads one collective over several fusions, each with a copy of it, and marks the ends."""
        if self._is_dropped(fusion):
            return
        inside = list(fusion.callees[0].walk())
        marks = {op.target for op in inside}
        transfers = {op.attributes.get("channel_id") or op: op for op in inside if is_network_transfer(op)}
        if "AsyncCollectiveDone" in marks:
            for channel in transfers.keys() & under_way.keys():
                stream.join(under_way.pop(channel))
        elif "AsyncCollectiveStart" in marks:
            for channel, op in transfers.items():
                under_way[channel] = stream.fork()
                self._add_transfer(op, under_way[channel], runs)
        else:
            work, given = self.costs.of_op[fusion], self._given_seconds(fusion)
            self._add_delay(fusion, stream, work, self.processor.seconds(*work) if given is None else given)
            self.overlaps |= bool(under_way)
            for op in filter(is_network_transfer, inside):
                if op.attributes.get("channel_id") not in under_way:
                    self._add_transfer(op, stream, runs)

    def _add_loop(self, loop: Op, stream: Stream, runs: float) -> None:
        self.simulated_trips[loop] = count = self._trip_count(loop, runs)
        if count:
            body, condition = self._writer.stream(), self._writer.stream()
            self._run(loop.callees[0], body, runs * count)
            self._run(loop.callees[1], condition, runs * count)
            if body.instructions or condition.instructions:
                stream.add_loop(loop.name, count, body, condition)

    def _trip_count(self, loop: Op, runs: float) -> int:
        if loop.name in self.options.trip_counts:
            return self.options.trip_counts[loop.name]
        if self.options.loops == "once":
            return 1
        if self.profile and self.options.loops != "module":
            return self.profile.trip_count(loop, runs) or 1
        count = self.trip_counts.get(loop)
        if count is None:
            self._caveats.note(caveats.UNKNOWN_TRIPS, loop.name)
        return 1 if count is None else count

    def _add_conditional(self, op: Op, stream: Stream, runs: float) -> None:
        count = len(op.callees)
        probabilities = self.options.branch_probabilities.get(op.name, [1 / count] * count)
        if len(probabilities) != count or not math.isclose(sum(probabilities), 1, abs_tol=1e-6):
            raise InputError(f"{op.name} has {count} branches, and needs as many probabilities, summing to 1")
        possible = [(callee, p) for callee, p in zip(op.callees, probabilities, strict=True) if p]
        if len(possible) == 1:
            self._run(possible[0][0], stream, runs)
            return
        branches = []
        for callee, probability in possible:
            branch = self._writer.stream()
            self._run(callee, branch, runs * probability)
            branches.append(branch.subroutine(callee.name, probability=probability))
        stream.add(op.name, "conditional", subroutines=tuple(branches))
        if op.name not in self.options.branch_probabilities:
            self._caveats.note(
                caveats.UNKNOWN_BRANCHES, f"{op.name} ({' or '.join(b.name for b in branches)})"
            )

    def _given_seconds(self, op: Op) -> float | None:
        given = self.options.op_seconds
        for name in (op.name, op.target, op.action) if given else ():
            if name in given:
                self._unused_times -= {op.name, op.target, op.action}
                return given[name]
        return None

    def _is_dropped(self, op: Op) -> bool:
        return bool(self.profile and self.options.unprofiled == "drop" and op.name not in self.profile.rows)

    def _work_and_seconds(self, op: Op) -> tuple[Work, float]:
        work = self.costs.of_op[op]
        if op.is_follow_up and op.opcode.startswith(("all-", "collective-", "reduce-scatter", "ragged-")):
            return Work(), 0.0  # its start is in another computation; the time is the network's to give
        if self.profile and self.options.compute == "traced" and (row := self.profile.rows.get(op.name)):
            return row.work or work, row.seconds
        if op.is_follow_up or op.opcode in _ONLY_POINTERS:
            return Work(), 0.0
        if op.opcode == "copy-start" or is_transfer(op):  # XLA counts the tuple's repeats of the data too
            work = Work(bytes_accessed=2 * op.shape.first.size_bytes)
        if is_transfer(op) and "megascale" in op.attributes.get("frontend_attributes", ""):
            self._caveats.note(caveats.ACROSS_SLICES, op.name)
        for inner in [op, *op.callees[0].walk()] if op.action == "fusion" else [op]:
            if inner in self.costs.unknown:
                self._caveats.note(caveats.UNKNOWN_WORK, (op.target or op.action) if inner is op else op.name)
        return work, self.processor.seconds(*work)


def _communicates(op: Op) -> bool:
    inside = (inner for callee in op.callees for inner in callee.walk())
    return is_network_transfer(op) or any(map(is_network_transfer, inside))


def _is_asynchronous(op: Op) -> bool:
    is_start = op.opcode.endswith("-start") or op.opcode in ("send", "recv")
    return is_start and '"is_sync":true' not in op.backend_config
