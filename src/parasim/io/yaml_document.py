"""YAML without its traps: `1e6` is a number, `no` and `010` are text, and a repeated key is an error."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from parasim import limits
from parasim.errors import InputError, located
from parasim.io.files import PathLike, read_text
from parasim.io.yaml_mistakes import EMPTY_ITEM, split_number, split_value

_MERGE_KEY = "<<"
_NOTHING = {"", "~", "null", "Null", "NULL"}
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?\d){0,100})")
_FLOAT = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")
# Text that is copied from a web page or a word processor has these. YAML takes them for letters.
_HARD_SPACE = "[\u00a0\u2007\u202f]"
_HARD_SPACE_AFTER_KEY = re.compile(rf"[\w/]+:{_HARD_SPACE}")
_HARD_SPACE_IN_LAYOUT = re.compile(rf"[ -]*([\w/]+:)?{_HARD_SPACE}")
_HARD_SPACE_CAUSE = "it has a non-breaking space; type a plain one in its place"


@dataclass(frozen=True)
class Document:
    """Plain values, and where each came from."""

    source: str
    values: Any
    root: yaml.Node | None = None
    mistakes: Sequence[str] = ()  # each with its place

    def place(self, path: Sequence[str | int]) -> str:
        """The source, the line and the keys that lead to a value, as a message starts with them."""
        node, line = self.root, ""
        for step in path:
            for mark, node_below in _children(node, step):
                node, line = node_below, f", line {mark.line + 1}"
        keys = ".".join(step for step in path if isinstance(step, str))
        return f"{self.source}{line}: {keys}" if keys else f"{self.source}{line}"


def read_document(path: PathLike) -> Document:
    text = read_text(path)
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        reader = _Reader(path)
        shared = None if root is None else reader.value_of(root)
        with located(path):
            values = limits.multiplied_out("values, with the aliases replaced,", shared)
        return Document(str(path), values, root, reader.mistakes)
    except yaml.MarkedYAMLError as error:
        line, cause = _syntax_mistake(text, error)
        raise InputError(f"{path}, line {line}: not YAML: {cause}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError(f"{path}: its values are nested too deeply, or contain themselves") from None


def command_line_document(values: Mapping[str, Any]) -> Document:
    """From `--config`, whose lists Snakemake has split already. People type them without spaces."""
    with located("--config"):
        plain = limits.multiplied_out("values", dict(values))
    mistakes = [split_number([list(map(str, items))]) for items in _lists(plain)]
    return Document(
        "--config", typed(plain), mistakes=[f"--config: {mistake}" for mistake in mistakes if mistake]
    )


def _lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _lists(inner)


def _syntax_mistake(text: str, error: yaml.MarkedYAMLError) -> tuple[int, str | None]:
    """The line and the cause. The parser stumbles over a non-breaking space only on some later line."""
    lines = text[: error.problem_mark.index if error.problem_mark else None].count("\n") + 1
    for number, line in enumerate(text.split("\n")[:lines], 1):
        if _HARD_SPACE_IN_LAYOUT.match(line):
            return number, _HARD_SPACE_CAUSE
    return lines, "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem


def typed(values: Any) -> Any:
    """Numbers and truth values in place of their spellings, which is how `--config` hands them over."""
    if isinstance(values, dict):
        return {key: typed(value) for key, value in values.items()}
    if isinstance(values, list):
        return [typed(value) for value in values]
    return _scalar(values) if isinstance(values, str) else values


def _scalar(text: str) -> Any:
    if text in _NOTHING:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _children(node: yaml.Node | None, step: str | int) -> list[tuple[yaml.Mark, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        return [(key.start_mark, value) for key, value in node.value if key.value == step]
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
        return [(item.start_mark, item) for item in node.value[step : step + 1]]
    return []


class _Reader:
    def __init__(self, path: PathLike) -> None:
        self._path = path
        self._values: dict[yaml.Node, Any] = {}
        self.mistakes: list[str] = []

    def value_of(self, node: yaml.Node) -> Any:
        """An alias shares the value of its anchor."""
        if node not in self._values:
            self._values[node] = self._read(node)
        return self._values[node]

    def _read(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self._mapping_of(node)
        if isinstance(node, yaml.SequenceNode):
            self._note_mistakes(node)
            return [self.value_of(item) for item in node.value]
        if isinstance(node, yaml.ScalarNode) and node.style:  # quoted
            return node.value
        return _scalar(self._text_of(node, _HARD_SPACE_AFTER_KEY))

    def _note_mistakes(self, sequence: yaml.SequenceNode) -> None:
        runs: list[list[str]] = []
        end = None
        for item in sequence.value:
            text = item.value if isinstance(item, yaml.ScalarNode) and not item.style else "?"
            if not text:
                self.mistakes.append(f"{self._place(item)}: {EMPTY_ITEM}")
            if item.start_mark.index - 1 != end:
                runs.append([])
            runs[-1].append(text)
            end = item.end_mark.index
        if sequence.flow_style and (mistake := split_number(runs)):
            self.mistakes.append(f"{self._place(sequence)}: {mistake}")

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _text_of(self, node: yaml.Node, misplaced_space: re.Pattern[str]) -> str:
        if misplaced_space.match(node.value):
            raise self._error(node, f"not YAML: {_HARD_SPACE_CAUSE}")
        return node.value

    def _mapping_of(self, node: yaml.MappingNode) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for (_, before), (key, value) in pairwise(node.value):
            is_adjacent = key.start_mark.index - 1 == before.end_mark.index
            if is_adjacent and not value.value and (mistake := split_value(before.value, key.value)):
                self.mistakes.append(f"{self._place(key)}: {mistake}")
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text")
            if key.value in members:
                raise self._error(key, f"the key {key.value!r} appears twice")
            members[self._text_of(key, _HARD_SPACE_IN_LAYOUT)] = self.value_of(value)
        merged = members.pop(_MERGE_KEY, [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self._error(node, f"{_MERGE_KEY} takes a mapping, or a list of them")
            members = inherited | members
        return members

    def _error(self, node: yaml.Node, cause: str) -> InputError:
        return InputError(f"{self._place(node)}: {cause}")
