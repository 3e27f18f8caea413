"""One training step from a profile alone. A profile has no order, so nothing overlaps: the step computes, and
then communicates."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parasim.errors import InputError, located, warn
from parasim.graph.ir import Graph
from parasim.graph.stream import Stream
from parasim.io.files import PathLike
from parasim.workloads.importers.hlo.caveats import Caveats
from parasim.workloads.importers.hlo.custom_calls import call_bytes
from parasim.workloads.importers.hlo.module import Op
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.importers.hlo.profile import NOTEWORTHY_SHARE, ProfileRow, read_profile, share_of_time
from parasim.workloads.importers.hlo.stream import GraphWriter
from parasim.workloads.importers.hlo.transfers import (
    GRAPH_OPCODE_OF_COLLECTIVE,
    TRANSFERS,
    Devices,
    find_devices,
    is_network_transfer,
    operand_bytes,
    payload_bytes,
)
from parasim.workloads.importers.hlo.work import Work, total
from parasim.workloads.processors import Processor

_NO_RATES = "these rows have no usable rates, so the roofline charges only their operands and results: {}"
_WRAPPED = (
    "these rows hold collectives that their text does not show, so they count as compute: {}. "
    "Import the module, with this file as its --profile"
)
_RARE = "these run in fewer than half of the steps and are left out: {}"


@dataclass(frozen=True)
class ProfiledTransfer:
    op: Op
    size_bytes: int
    traced_s: float  # of one execution
    per_step: float


@dataclass(frozen=True)
class ProfileStep:
    """The totals of one step on one device."""

    path: PathLike
    options: ImportOptions
    processor: Processor
    devices: Devices
    traced_compute_s: float
    roofline_compute_s: float
    work: Work
    traced_communication_s: float
    transfers: tuple[ProfiledTransfer, ...]

    @property
    def traced_s(self) -> float:
        return self.traced_compute_s + self.traced_communication_s

    @property
    def compute_s(self) -> float:
        return self.traced_compute_s if self.options.compute == "traced" else self.roofline_compute_s

    def graph(self, *, with_compute: bool = True) -> Graph:
        ops = [each.op for each in self.transfers]
        writer = GraphWriter(self.devices, self.processor, self.options.reduction_traffic, ops)
        caveats = Caveats()

        def fill(main: Stream) -> None:
            if with_compute:
                main.add(
                    "compute",
                    "delay",
                    seconds=self.compute_s,
                    ops=self.work.flops,
                    bytes_out=self.work.bytes_accessed,
                )
            for transfer in self.transfers:
                count = round(transfer.per_step)
                if count == 0:
                    caveats.note(_RARE, transfer.op.name)
                elif count == 1:
                    writer.add_transfer(main, transfer.op)
                else:
                    body = writer.stream()
                    writer.add_transfer(body, transfer.op)
                    main.add_loop(f"{transfer.op.name}_loop", count, body, writer.stream())

        with located(self.path):
            graph = writer.graph(Path(self.path).stem, fill)
        caveats.warn(self.path)
        return graph


def profile_step(path: PathLike, **given: Any) -> ProfileStep:
    """The options are the fields of ImportOptions."""
    rows = read_profile(path)
    with located(path):
        options = ImportOptions.of(given, is_profile=True)
        processor = options.processor_or("TPUv3")
        weighted = _weighted(path, _kept(rows, options), options)
        computing = [(row, weight) for row, weight in weighted if not _communicates(row)]
        transfers = [_transfer(row.op, row, weight) for row, weight in weighted if _is_start(row) and row.op]
        devices = find_devices([each.op for each in transfers], {}, options.ranks)
        work = [_work(row).times(weight) for row, weight in computing]
    _warn_of_compute_rows(path, [row for row, _ in computing], options)
    return ProfileStep(
        path,
        options,
        processor,
        devices,
        traced_compute_s=sum(weight * row.seconds for row, weight in computing),
        roofline_compute_s=sum(processor.seconds(*each) for each in work),
        work=total(work),
        traced_communication_s=sum(weight * row.seconds for row, weight in weighted if _communicates(row)),
        transfers=tuple(sorted(transfers, key=lambda each: (each.op.opcode == "recv", each.op.name))),
    )


def _kept(rows: list[ProfileRow], options: ImportOptions) -> list[ProfileRow]:
    if options.keep_occurrences is not None:
        if absent := set(options.keep_occurrences) - {row.occurrences for row in rows}:
            raise InputError(f"keep_occurrences lists {sorted(absent)}, but no row occurs that often")
        rows = [row for row in rows if row.occurrences in options.keep_occurrences]
    if not rows:
        raise InputError("no row is left: each has 0 occurrences, or is not in keep_occurrences")
    return rows


def _weighted(
    path: PathLike, rows: list[ProfileRow], options: ImportOptions
) -> list[tuple[ProfileRow, float]]:
    """The rows of a step, each with how often it runs in one."""
    if options.recipe == "paper":
        return [(row, 1.0) for row in rows if row.op and row.op.opcode not in ("while", "conditional")]
    steps = options.step_occurrences or _step_occurrences(path, rows)
    return [(row, row.occurrences / steps) for row in rows]


def _step_occurrences(path: PathLike, rows: list[ProfileRow]) -> int:
    """The occurrences of an op that runs once a step: in training, the gradients' all-reduce."""
    reductions = [(row.op, row) for row in rows if row.op and row.op.action == "all-reduce"]
    if reductions:
        main = max(reductions, key=lambda each: operand_bytes(each[0]) * each[1].occurrences)[1]
        if all(row.occurrences < 1.5 * main.occurrences for row in rows if _is_start(row)):
            return main.occurrences
    commonest = Counter(row.occurrences for row in rows).most_common(1)[0][0]
    steps = main.occurrences if reductions else commonest
    warn(
        f"{path}: it does not show how many steps it covers, so an op with {steps} occurrences is taken to "
        "run once a step. Give that number, steps times devices, with --step-occurrences N"
    )
    return steps


def _is_start(row: ProfileRow) -> bool:
    return row.op is not None and is_network_transfer(row.op)


def _communicates(row: ProfileRow) -> bool:
    if row.op is None or row.op.is_set("is_host_transfer"):
        return False
    return row.op.action.removesuffix("-done") in TRANSFERS


def _transfer(op: Op, row: ProfileRow, per_step: float) -> ProfiledTransfer:
    with op.blamed():
        return ProfiledTransfer(op, payload_bytes(op), row.seconds, per_step)


def _work(row: ProfileRow) -> Work:
    if row.op is None or row.op.opcode in ("while", "conditional"):
        return Work()
    if row.work is None:
        with row.op.blamed():
            return Work(bytes_accessed=call_bytes(row.op))
    # The measured traffic includes the padding of the traced device's tiles, which is no part of the program.
    unpadded = operand_bytes(row.op) + row.op.shape.size_bytes
    return row.work.accessing(min(row.work.bytes_accessed, unpadded))


def _warn_of_compute_rows(path: PathLike, rows: list[ProfileRow], options: ImportOptions) -> None:
    caveats, is_roofline = Caveats(), options.compute == "roofline"
    for row in rows:
        if row.op and any(name in row.category for name in (*GRAPH_OPCODE_OF_COLLECTIVE, "collective")):
            caveats.note(_WRAPPED, row.op.name)
        if row.op and row.work is None and is_roofline:
            caveats.note(_NO_RATES, row.op.name)
    caveats.warn(path)
    share = share_of_time([row for row in rows if row.op is None], rows)
    if is_roofline and share > NOTEWORTHY_SHARE:
        warn(f"{path}: {share:.0%} of the traced compute is in rows without an op, which the roofline lacks")
