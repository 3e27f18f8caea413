"""A profile, matched by name to the ops of its module."""

from statistics import fmean

from parasim.errors import InputError, warn
from parasim.io.files import PathLike
from parasim.workloads.importers.hlo.module import Module, Op
from parasim.workloads.importers.hlo.profile import NOTEWORTHY_SHARE, ProfileRow, read_profile, share_of_time
from parasim.workloads.importers.hlo.work import total


class MergedProfile:
    def __init__(self, path: PathLike, module: Module, devices: int) -> None:
        self.devices = devices
        self.rows: dict[str, ProfileRow] = {}
        opcodes = {op.name: op.opcode for op in module.ops()}
        rows, strangers = read_profile(path), []
        for row in rows:
            if row.op and opcodes.get(row.op.name) == row.op.opcode:
                earlier = self.rows.get(row.op.name)
                self.rows[row.op.name] = _combined(earlier, row) if earlier else row
            else:
                strangers.append(row)
        if not self.rows:
            raise InputError(f"no row of {path} names an op of this module: is it another program's profile?")
        if (share := share_of_time(strangers, rows)) > NOTEWORTHY_SHARE:
            warn(f"{path}: {share:.0%} of its time is in rows that name no op of the module, and is left out")

    def trip_count(self, loop: Op, runs: float) -> int | None:
        """The iterations that a device made each time, if it came to the loop `runs` times."""
        seen = [self.rows[op.name].occurrences for op in loop.callees[0].ops if op.name in self.rows]
        return max(1, round(fmean(seen) / self.devices / runs)) if seen and runs else None


def _combined(first: ProfileRow, second: ProfileRow) -> ProfileRow:
    """One row for an op that has two, as when a program was loaded twice."""
    occurrences = first.occurrences + second.occurrences
    weighted = [(row, row.occurrences / occurrences) for row in (first, second)]
    seconds = sum(row.seconds * weight for row, weight in weighted)
    work = total([row.work.times(weight) for row, weight in weighted if row.work])
    return ProfileRow(first.op, occurrences, seconds, work if first.work and second.work else None)
