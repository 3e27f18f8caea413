"""The readers of benchmarks' output. A file's content tells which one it needs."""

import re

from parasim.compare.readers import nccl, osu, superbench
from parasim.compare.readers.text import plain_lines
from parasim.compare.runs import Hints, Run
from parasim.errors import InputError, warn
from parasim.files import PathLike, read_text


def read_runs(path: PathLike, hints: Hints | None = None) -> list[Run]:
    """The runs in the file that can be simulated: those of `hints.opcode` alone, if that is given."""
    text, hints = read_text(path), hints or Hints()
    uncommented = re.sub(r"(?m)^[ \t]*(?:#|//|```).*", "", text)
    if re.match(r'[\s\[]*\{\s*["}]', uncommented):
        runs = superbench.read(str(path), uncommented, hints)
    else:
        lines = plain_lines(text)
        if not any(nccl.heading(line) or osu.TITLE.search(line) for line in lines):
            raise InputError(
                f"{path}: not the output of nccl-tests or rccl-tests (with its heading `size count type`), of an "
                "OSU benchmark (with its title `# OSU ... Test`) or of SuperBench (results-summary.jsonl)"
            )
        runs = nccl.read(str(path), lines, hints) + osu.read(str(path), lines, hints)
    for run in runs:
        if run.ranks < 2:
            warn(f"{run.source}: left out, as a single rank uses no network")
    runs = [run for run in runs if run.ranks > 1]
    if not runs:
        raise InputError(f"{path}: it holds no timings of {hints.opcode or 'a collective'} to compare with")
    return runs
