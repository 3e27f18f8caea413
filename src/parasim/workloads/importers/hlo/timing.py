"""How long an op that computes takes: as given, as traced, or by the roofline."""

from parasim.errors import InputError
from parasim.workloads.importers.hlo import caveats
from parasim.workloads.importers.hlo.costs import Costs
from parasim.workloads.importers.hlo.merge import MergedProfile
from parasim.workloads.importers.hlo.module import Module, Op
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.importers.hlo.transfers import is_transfer
from parasim.workloads.importers.hlo.work import Work
from parasim.workloads.processors import Processor

_ONLY_POINTERS = ("tuple", "opt-barrier")  # XLA counts bytes for these, but no code runs


class Timing:
    def __init__(
        self,
        costs: Costs,
        processor: Processor,
        options: ImportOptions,
        profile: MergedProfile | None,
        notes: caveats.Caveats,
    ) -> None:
        self._costs, self._processor, self._options, self._profile = costs, processor, options, profile
        self._notes = notes
        self._unused_times = set(options.op_seconds)
        self._known: dict[Op, tuple[Work, float]] = {}

    def given_seconds(self, op: Op) -> float | None:
        given = self._options.op_seconds
        for name in (op.name, op.target, op.action) if given else ():
            if name in given:
                self._unused_times -= {op.name, op.target, op.action}
                return given[name]
        return None

    def check_times_used(self, module: Module) -> None:
        """A time may be given for an op in a branch that no rank takes."""
        if not self._unused_times:
            return
        for op in module.ops():
            if op.action in ("conditional", "while"):
                for callee in op.callees:
                    self._pass_over(callee.ops)
        if self._unused_times:
            raise InputError(
                f"op_seconds names {', '.join(sorted(self._unused_times))}, but no op that runs outside "
                "a fusion has that name, opcode or custom call target"
            )

    def _pass_over(self, ops: list[Op]) -> None:
        for op in ops:
            if self.given_seconds(op) is None and op.action in ("call", "async") and op.callees:
                self._pass_over(op.callees[0].ops)

    def is_dropped(self, op: Op) -> bool:
        profile = self._profile
        return bool(profile and self._options.unprofiled == "drop" and op.name not in profile.rows)

    def modelled(self, op: Op) -> tuple[Work, float]:
        """The op's work and time whatever a profile says, as for one whose row includes communication."""
        work, given = self._costs.of_op[op], self.given_seconds(op)
        return work, self._processor.seconds(*work) if given is None else given

    def work_and_seconds(self, op: Op) -> tuple[Work, float]:
        if op not in self._known:
            self._known[op] = (Work(), 0.0) if self.is_dropped(op) else self._find(op)
        return self._known[op]

    def _find(self, op: Op) -> tuple[Work, float]:
        work = self._costs.of_op[op]
        if op.is_follow_up and op.opcode.startswith(("all-", "collective-", "reduce-scatter", "ragged-")):
            return Work(), 0.0  # the time is the network's to give
        if self._profile and self._options.compute == "traced" and (row := self._profile.rows.get(op.name)):
            return row.work or work, row.seconds
        if op.is_follow_up or op.opcode in _ONLY_POINTERS:
            return Work(), 0.0
        if op.opcode == "copy-start" or is_transfer(op):  # XLA counts the tuple's repeats of the data too
            work = Work(bytes_accessed=2 * op.shape.first.size_bytes)
        if is_transfer(op) and "megascale" in op.attributes.get("frontend_attributes", ""):
            self._notes.note(caveats.ACROSS_SLICES, op.name)
        for inner in [op, *op.callees[0].walk()] if op.action == "fusion" else [op]:
            if inner in self._costs.unknown:
                self._notes.note(caveats.UNKNOWN_WORK, (op.target or op.action) if inner is op else op.name)
        return work, self._processor.seconds(*work)
