"""The output of the OSU micro-benchmarks: the blocking collectives, and osu_latency."""

import re
from collections import defaultdict
from dataclasses import replace

from parasim import limits
from parasim.analysis.compare.readers.text import MICROSECOND, cells, nodes_in_order, printed, rank_count
from parasim.analysis.compare.runs import OPCODE_BY_SQUASHED_NAME, Hints, Run, Timing
from parasim.collectives.bandwidth import SHARED_OPCODES, squashed
from parasim.errors import InputError, located, warn

TITLE = re.compile(r"#\s*OSU \S+ (.{1,80}?) Test\b", re.I)
_LATENCY_HEADING = re.compile(r'[#"\s]*size[\s,;"]+(?:avg )?latency ?\(us\)', re.I)
_OTHER_HEADING = re.compile(r'[#"\s]*(?:size|bytes)\b', re.I)
_DATA_TYPE = re.compile(r"Datatype:\s*(\w+)", re.I)
_VERDICTS = ("pass", "fail")  # of a run with validation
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
        elif tables := _rows_by_type(path, lines, start, end):
            for data_type, rows in tables.items():
                with located(source):
                    run = replace(_run(source, opcode, rows, hints), variant=data_type * (len(tables) > 1))
                    runs.append(_without_empty_blocks(run, data_type) if name == _IN_BLOCKS else run)
        else:
            warn(f"{source}: left out, as no timings follow a heading `# Size  Avg Latency(us)`")
    return runs


def _rows_by_type(path: str, lines: list[str], start: int, end: int) -> dict[str, list[tuple[int, float]]]:
    tables = defaultdict(list)
    columns, data_type = 0, ""
    for number, line in enumerate(lines[start:end], start=start + 1):
        row = cells(line)
        if _LATENCY_HEADING.match(line):
            columns = 1 + line.lower().count("(us)")
        elif _OTHER_HEADING.match(line):  # of another benchmark's table
            columns = 0
        elif named := _DATA_TYPE.search(line):
            data_type = named[1].upper()
        elif columns and row and (size := printed(row[0])):
            is_whole = len(row) >= columns and all(printed(cell) or cell.lower() in _VERDICTS for cell in row)
            time = printed(row[1]) if is_whole else None
            is_cut = number == len(lines) and not re.search(r"[.,]\d\d", line)
            if not time or not time.value or not size.value.is_integer() or is_cut:
                warn(f"{path}, line {number}: left out, as it is not a whole row with a size and a time")
            elif size.value:
                tables[data_type].append((int(size.value), time.value * MICROSECOND))
    return tables


def _run(source: str, opcode: str, rows: list[tuple[int, float]], hints: Hints) -> Run:
    if hints.in_place:
        raise InputError("only nccl-tests and rccl-tests have a column for --in-place")
    ranks = 2 if opcode == "send" else rank_count(opcode, hints)
    shares = ranks if opcode in _SIZED_BY_SHARE else 1
    timings = tuple(Timing(size * shares, time) for size, time in rows)
    limits.check_limit("bytes", max(timings).size, limits.MAX_BYTES)
    nodes, groups = nodes_in_order(ranks, hints), (tuple(range(ranks)),)
    return Run(source, opcode, nodes, timings, groups, is_mean_of_ranks=opcode != "send")


def _without_empty_blocks(run: Run, data_type: str) -> Run:
    """OSU rounds a rank's block down to whole elements, so the smallest sizes move nothing."""
    least = run.ranks * (1 if data_type == "MPI_CHAR" else 4)
    timings = tuple(timing for timing in run.timings if timing.size >= least)
    cause = f"sizes below {least} bytes give the {run.ranks} ranks empty blocks"
    if not timings:
        raise InputError(f"{cause}, and it has no others")
    if timings != run.timings:
        warn(f"{run.source}: {cause}, and are left out")
    return replace(run, timings=timings)
