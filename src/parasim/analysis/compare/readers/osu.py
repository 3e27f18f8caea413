"""The output of the OSU micro-benchmarks: the blocking collectives, and osu_latency."""

import re
from dataclasses import replace

from parasim import limits
from parasim.analysis.compare.readers.text import MICROSECOND, cells, nodes_in_order, printed, rank_count
from parasim.analysis.compare.runs import OPCODE_BY_SQUASHED_NAME, Hints, Run, Timing
from parasim.collectives.bandwidth import SHARED_OPCODES, squashed
from parasim.errors import InputError, located, warn

TITLE = re.compile(r"#\s*OSU \S+ (.{1,80}?) Test\b", re.I)
_LATENCY_HEADING = re.compile(r'[#"\s]*size[\s,;"]+(?:avg )?latency ?\(us\)', re.I)
_IN_BLOCKS = "reducescatterblock"
_OPCODES = OPCODE_BY_SQUASHED_NAME | {
    "": "send",
    "alltoallpersonalizedexchange": "all-to-all",
    _IN_BLOCKS: "reduce-scatter",
}
_SIZED_BY_SHARE = SHARED_OPCODES - {"reduce-scatter"}  # OSU prints one rank's share of these


def read(path: str, lines: list[str], hints: Hints) -> list[Run]:
    titles = {index: found[1] for index, line in enumerate(lines) if (found := TITLE.search(line))}
    runs = []
    for (start, title), end in zip(titles.items(), [*titles, len(lines)][1:], strict=True):
        source, name = f"{path}, line {start + 1}", squashed(title).removesuffix("latency")
        opcode = _OPCODES.get(name)
        if hints.opcode not in (None, opcode):
            continue
        if not opcode:
            warn(f"{source}: left out, as ParaSim does not simulate OSU's {title} Test")
        elif rows := _rows(path, lines, start, end):
            with located(source):
                run = _run(source, opcode, rows, hints)
                runs.append(_without_empty_blocks(run, lines[start:end]) if name == _IN_BLOCKS else run)
        else:
            warn(f"{source}: left out, as no timings follow a heading `# Size  Avg Latency(us)`")
    return runs


def _rows(path: str, lines: list[str], start: int, end: int) -> list[tuple[int, float]]:
    rows: list[tuple[int, float]] = []
    columns = 0
    for number, line in enumerate(lines[start:end], start=start + 1):
        row = cells(line)
        if _LATENCY_HEADING.match(line):
            columns = 1 + line.lower().count("(us)")
        elif rows and "busbw" in line.lower():  # another benchmark's table
            break
        elif columns and row and (size := printed(row[0])):
            time = printed(row[1]) if len(row) >= columns else None
            is_cut = number == len(lines) and not re.search(r"[.,]\d\d", line)
            if not time or not time.value or not size.value.is_integer() or is_cut:
                warn(f"{path}, line {number}: left out, as it is not a whole row with a size and a time")
            elif size.value:
                rows.append((int(size.value), time.value * MICROSECOND))
    return rows


def _run(source: str, opcode: str, rows: list[tuple[int, float]], hints: Hints) -> Run:
    if hints.in_place:
        raise InputError("only nccl-tests and rccl-tests have a column for --in-place")
    ranks = 2 if opcode == "send" else rank_count(opcode, hints)
    shares = ranks if opcode in _SIZED_BY_SHARE else 1
    timings = tuple(Timing(size * shares, time) for size, time in rows)
    limits.check_limit("bytes", max(timings).size, limits.MAX_BYTES)
    nodes, groups = nodes_in_order(ranks, hints), (tuple(range(ranks)),)
    return Run(source, opcode, nodes, timings, groups, is_mean_of_ranks=opcode != "send")


def _without_empty_blocks(run: Run, lines: list[str]) -> Run:
    """OSU rounds a rank's block down to whole elements, so the smallest sizes move nothing."""
    least = run.ranks * (1 if any("MPI_CHAR" in line.upper() for line in lines) else 4)
    timings = tuple(timing for timing in run.timings if timing.size >= least)
    cause = f"sizes below {least} bytes give the {run.ranks} ranks empty blocks"
    if not timings:
        raise InputError(f"{cause}, and it has no others")
    if timings != run.timings:
        warn(f"{run.source}: {cause}, and are left out")
    return replace(run, timings=timings)
