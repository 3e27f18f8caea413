"""Edge lists: a link a line, as networkx, a spreadsheet or a person writes it."""

import ast
import re
from typing import Any, NamedTuple

import networkx as nx

from parasim import limits
from parasim.errors import InputError, located, warn
from parasim.io.tables import MAY_BE_THOUSANDS, decimal_mark_of, split_line
from parasim.system.readers.link_values import (
    is_link_attribute,
    link_values,
    quantity_of,
    warn_of_near_misses,
)

_END_TITLES = [
    *(("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "dest"), ("from", "to")),
    *(("node1", "node2"), ("nodea", "nodeb"), ("start", "end")),
]
_UNTITLED = ["source", "target", "speed", "latency"]
_REMARKS = (
    *("name", "label", "note", "notes", "comment", "comments", "remarks", "description"),
    *("id", "type", "kind", "colour", "color", "weight", ""),
)
_COMMENT = re.compile(r"(?:^|\s)#(?!N/A).*")
_SPACE_BEFORE_UNIT = re.compile(
    r"(?<=[0-9]) +(?=(?:[kmgt]?i?b(?:it|yte)?(?:/s(?:ec)?|ps)|[mnpuµμ]s(?:ec)?|cycles?)\b)", re.I
)
_NUMBER = re.compile(r"[0-9.,]+")
_WORD = re.compile(r'"([^"]*)"|(\([^()]*\)|\S+(?: \([^()0-9]*\))?)')


class _Row(NamedTuple):
    line: int
    cells: list[str]
    literal: str  # networkx's trailing {'key': value}


def parse_edge_list(text: str) -> "nx.MultiGraph[str]":
    """Each link goes both ways, unless the list names each of them in both directions."""
    titles, rows = _under_header(_rows(text))
    links: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    keys: set[str] = set()
    _check_points(rows)
    for row in rows:
        with located(f"line {row.line}"):
            attributes = _attributes(row, titles)
            source, target = attributes.pop("source", ""), attributes.pop("target", "")
            if not source or not target:
                raise InputError("a link needs its two ends, as in: switch0 switch1")
            links.add_edge(source, target, **link_values(attributes).as_settings())
        keys.update(attributes)
    warn_of_near_misses(keys)
    pairs = [(source, target) for source, target in links.edges() if source != target]
    twice = [(source, target) for source, target in pairs if links.has_edge(target, source)]
    if twice == pairs:
        return links
    if twice:
        raise InputError(
            f"{' and '.join(map(repr, twice[0]))} are linked in both directions, but other pairs in one. List "
            "each link once, with count=2 for two parallel ones, or list every link in both directions"
        )
    return nx.MultiGraph(list(links.edges(data=True)))


def _rows(text: str) -> list[_Row]:
    lines = {}
    for number, line in enumerate(text.split("\n"), 1):
        plain, brace, literal = line.partition("{")
        if _COMMENT.search(plain):
            plain, brace, literal = _COMMENT.sub("", plain), "", ""
        if plain.strip() or brace:
            lines[number] = plain.strip(" "), brace + literal
    limits.check_limit("lines of links", len(lines), limits.MAX_LINKS)
    bare = [re.sub(r"\([^()]*\)", "", plain) for plain, _ in lines.values()]
    separator = next((mark for mark in ";\t|," if 2 * sum(mark in line for line in bare) > len(bare)), None)
    rows = [_Row(number, _cells(plain, separator, number), rest) for number, (plain, rest) in lines.items()]
    return [row for row in rows if row.cells or row.literal]


def _cells(line: str, separator: str | None, number: int) -> list[str]:
    if separator is None or separator not in line:
        words = _WORD.findall(_SPACE_BEFORE_UNIT.sub("", line))
        return [quoted or plain for quoted, plain in words if plain not in ("-", "--", "<->")]
    if line.count('"') % 2:
        raise InputError(f"line {number}: a quote is not closed. A link must stay on one line")
    return split_line(line, separator, number)


def _under_header(rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """The columns' titles, and the rows of links. What stands above a header is a title."""
    for index, row in enumerate(rows[:50]):
        plain = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells]
        ends = next((pair for pair in _END_TITLES if set(pair) <= set(plain)), None)
        if ends is None and any(map(quantity_of, row.cells[2:])):
            ends = plain[0], plain[1]
        if ends is not None:
            names = dict(zip(ends, ("source", "target"), strict=True))
            titles = [names.get(key, cell) for key, cell in zip(plain, row.cells, strict=True)]
            with located(f"line {row.line}"):
                _check_names(titles)
            return titles, [each for each in rows[index + 1 :] if each.cells != row.cells]
    return _UNTITLED, rows


def _check_names(names: list[str]) -> None:
    """A misspelt column must not leave the links at their default."""
    for name in names:
        if name not in _UNTITLED and name.lower() not in _REMARKS and not is_link_attribute(name):
            raise InputError(f"{name[:40]!r} is not known. A link has a speed, a latency, a count and a note")
        if name and names.count(name) > 1:
            raise InputError(f"{name!r} is there twice")


def _check_points(rows: list[_Row]) -> None:
    """Beside decimal commas, `1.600` is as likely to be 1600 as 1.6."""
    numbers = [
        (row.line, number[0]) for row in rows for cell in row.cells[2:] if (number := _NUMBER.match(cell))
    ]
    if decimal_mark_of(text for _, text in numbers) != ",":
        return
    for line, text in numbers:
        if "." in text and MAY_BE_THOUSANDS.fullmatch(text):
            warn(
                f"line {line} of the edge list: the point in {text!r} is read as a decimal one, not as thousands"
            )
            return


def _attributes(row: _Row, titles: list[str]) -> dict[str, Any]:
    is_named = ["=" in cell and titles is _UNTITLED and place > 1 for place, cell in enumerate(row.cells)]
    placed = [cell for cell, named in zip(row.cells, is_named, strict=True) if not named]
    pairs = [cell.partition("=") for cell, named in zip(row.cells, is_named, strict=True) if named]
    if len(placed) > len(titles):
        raise InputError(f"{len(placed)} values, but the columns are {', '.join(titles)}")
    _check_names([*titles[: len(placed)], *(key for key, _, _ in pairs)])
    attributes = dict(zip(titles, placed, strict=False)) | {key: value for key, _, value in pairs}
    return _dictionary(row.literal) | attributes


def _dictionary(literal: str) -> dict[str, Any]:
    try:
        value = ast.literal_eval(literal.strip() or "{}")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{literal[:40]!r} is not a dictionary such as {{'latency': 5}}")
    return {str(key): inner for key, inner in value.items() if key not in ("source", "target")}
