"""The readers of benchmarks' output. A file's content tells which one it needs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from parasim.analysis.compare.readers import nccl_json, nccl_log, osu, superbench
from parasim.analysis.compare.readers.launchers import plain_lines
from parasim.analysis.compare.runs import Hints, Run
from parasim.errors import InputError, warn
from parasim.io.files import PathLike, json_errors, read_text

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")


def read_runs(path: PathLike, hints: Hints | None = None) -> list[Run]:
    """The runs in the file that can be simulated: those of `hints.opcode` alone, if that is given."""
    text, hints = read_text(path), hints or Hints()
    uncommented = re.sub(r"(?m)^[ \t]*(?:#|//|```).*", "", text)
    if re.match(r'[\s\[]*\{\s*["}]', uncommented):
        runs = _from_json(str(path), uncommented, hints)
    else:
        runs = _from_log(str(path), text, hints)
    for run in runs:
        if run.ranks < 2:
            warn(f"{run.source}: left out, as a single rank uses no network")
    runs = [run for run in runs if run.ranks > 1]
    if not runs:
        raise InputError(f"{path}: it holds no timings of {hints.opcode or 'a collective'} to compare with")
    return runs


def _from_log(path: str, text: str, hints: Hints) -> list[Run]:
    lines = plain_lines(text)
    if not any(nccl_log.heading(line) or osu.TITLE.search(line) for line in lines):
        raise InputError(
            f"{path}: not the output of nccl-tests or rccl-tests (with its heading `size count type`), of an "
            "OSU benchmark (with its title `# OSU ... Test`) or of SuperBench (results-summary.jsonl)"
        )
    return nccl_log.read(path, lines, text.split("\n"), hints) + osu.read(path, lines, hints)


def _from_json(path: str, text: str, hints: Hints) -> list[Run]:
    documents = list(_objects(path, text))
    if any(map(nccl_json.is_report, documents)):
        return [run for report in documents for run in nccl_json.read(path, report, hints)]
    return superbench.read(path, documents, hints)


def _objects(path: str, text: str) -> Iterator[dict[str, Any]]:
    """One object, one a line, or a list of them."""
    position, decoder = 0, json.JSONDecoder(parse_constant=lambda _: None)
    while (gap := _BETWEEN_OBJECTS.match(text, position)) and gap.end() < len(text):
        with json_errors(path):
            document, position = decoder.raw_decode(text, gap.end())
        if not isinstance(document, dict):
            line = text.count("\n", 0, gap.end()) + 1
            raise InputError(f"{path}, line {line}: expected a JSON object")
        yield document
