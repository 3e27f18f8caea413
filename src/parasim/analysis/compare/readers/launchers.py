"""A benchmark's own lines, without what launchers and the library print around them and into them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HEADING = re.compile(r"#\s*(?:size\s+count\s+type|OSU\s)", re.IGNORECASE)
_LABEL = re.compile(r"(?<!\S)(?:\[\d+\]|\d+:)\s")  # of `mpiexec -l` or `srun --label`
_MOST_PREFIXES = 100
# Of `mpirun --tag-output` and `--timestamp-output`. A web page escapes its <stdout>, or swallows it.
_TAG = re.compile(
    r"(?:[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d [\d:]{8} \d{4})?"
    r"((?:\[[^\s\[\]]{1,100}\])?(?:<|&lt;)std\w+(?:>|&gt;):|\[\d+,\d+\]:)",
    re.IGNORECASE,
)
_AFTER_HOST = re.compile(r":\d+:\d+ \[\d+\] (?:NCCL INFO|.{0,200}NCCL WARN)")
_LISTED_HOST = re.compile(r"\bPid\s+\d+\s+on\s+([^\s.]+)")
_MESSAGE_TIME = re.compile(r"\[[\d :.-]+\] $")
# The cells after which nccl-tests flushes: a root, a check, or in older versions a reduction.
_LAST_CELL = re.compile(r"-1|N/A|\de[+-]\d\d|\d|sum|prod|min|max|avg|")


def plain_lines(text: str) -> list[str]:
    """An entry for each line of the file."""
    lines = [_COLOUR.sub("", line[:_LONGEST_LINE]).replace("\u00a0", " ") for line in text.split("\n")]
    prefix = _prefix_of(lines)
    lines = list(_untagged(_unlabelled(prefix.sub("", line).lstrip()) for line in lines))
    hosts = {found[1] for line in lines if (found := _LISTED_HOST.search(line))}
    return [_before_message(line, hosts).strip() for line in lines]


def _prefix_of(lines: list[str]) -> re.Pattern[str]:
    """What stands before a table's heading stands before its other lines too, with other digits in a time stamp."""
    patterns = set()
    for line in lines:
        if heading := _HEADING.search(line):
            before = _TAG.split(line[: heading.start()])[0]
            words = re.sub(rf"{_LABEL.pattern}\s*$", "", before).split()
            patterns.add(r"\s++".join(re.sub(r"\d+", r"\\d++", re.escape(word)) for word in words))
    longest_first = sorted(patterns, key=lambda pattern: (-len(pattern), pattern))[:_MOST_PREFIXES]
    return re.compile(rf"^\s*+(?:{'|'.join(longest_first)})")


def _unlabelled(line: str) -> str:
    """A launcher repeats its label wherever a rank flushed inside a row."""
    if not (label := _LABEL.match(line)):
        return line
    line = line[label.end() :]
    return line.replace(label[0], " ") if line.lstrip()[:1].isdigit() and "NCCL" not in line else line


def _untagged(lines: Iterable[str]) -> Iterator[str]:
    """A launcher repeats its tag wherever a rank flushed, and other ranks' output may come in between."""
    unfinished: dict[str, str] = defaultdict(str)  # by tag
    for line in lines:
        lead, *rest = _TAG.split(line)
        if not rest:
            yield line
            continue
        tags, pieces = rest[::2], rest[1::2]
        if re.match(r"#|\d+\s", lead):  # anything else is the prefix of a further launcher
            unfinished[tags[0]] += lead
        for tag, piece in zip(tags, pieces, strict=True):
            unfinished[tag] = (unfinished[tag] + piece)[:_LONGEST_LINE]
        yield unfinished.pop(tags[-1])


def _before_message(line: str, hosts: set[str]) -> str:
    """NCCL's messages start with the host's name, which sticks to the last cell of an unfinished row."""
    message = _AFTER_HOST.search(line) if "NCCL" in line else None
    if not message:
        return line
    cells, blank, word = line[: message.start()].rpartition(" ")
    if not cells.lstrip()[:1].isdigit():
        return ""
    if _MESSAGE_TIME.search(cells + blank):
        return _MESSAGE_TIME.sub("", cells + blank)
    for start in range(len(word)):
        if word[start:] in hosts:
            return f"{cells} {word[:start]}"
    cell = _LAST_CELL.match(word)
    assert cell
    return f"{cells} {cell[0]}"
