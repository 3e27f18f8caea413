"""Points as plain rows, under the names that a plot gives them."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from parasim.collectives.labels import label_text, split_label
from parasim.errors import InputError, collected_warnings, unknown
from parasim.io.units import parse_size, parse_time
from parasim.io.yaml_document import typed
from parasim.study.config.plots import Value
from parasim.study.plan.rendering import check_system
from parasim.study.results.columns import POINT_COLUMNS, RATE_UNITS, in_unit_of, unit_of
from parasim.system.faults.options import label_of, read_faults

Row = dict[str, Any]  # an empty cell is None, or "" in a column of text that every row has
Options = Mapping[str, str]  # from an option's column to the column of its list
_FILE = re.compile(r"^(?:[^=]*/)?([^/=]+)\.[a-z]+\d?$")


def short_name(system: str) -> str:
    """A file's name without folder and extension. A label stays as it is."""
    return _FILE.sub(r"\1", system)


def groups(rows: Iterable[Row], columns: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    """In the order of the config."""
    grouped: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        grouped.setdefault(tuple(map(row.get, columns)), []).append(row)
    return grouped


def values_of(rows: Iterable[Row], column: str) -> list[Any]:
    return list(dict.fromkeys(row.get(column) for row in rows))


def are_numbers(values: Iterable[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def telling_apart(rows: list[Row], known: Sequence[str], among: Iterable[str]) -> list[str]:
    """The further columns that it takes, beside the `known`, to leave each row on its own."""
    further: list[str] = []
    count = len(groups(rows, known))
    for column in among:
        if (finer := len(groups(rows, [*known, *further, column]))) > count:
            further.append(column)
            count = finer
    return further


def lists_of(rows: list[Row], options: Options, named: Collection[str] = ()) -> list[str]:
    """The columns that together tell the points apart, with `system_label` for the table's `system`.

    An option is a list of its own if it is `named` or a system's, or if its list is nothing but every
    combination of options. Any other stays part of its entry's label.
    """
    lists = []
    for owner in POINT_COLUMNS:
        own = [column for column in options if options[column] == owner]
        if owner != "system" and (owner in named or not _is_a_grid(rows, owner, own)):
            own = [column for column in own if column in named]
        lists += [owner, *own]
    return [*lists, "system_label"]


def _is_a_grid(rows: list[Row], owner: str, options: list[str]) -> bool:
    values = [values_of(rows, column) for column in options]
    return (
        len({_entry_of(row, owner) for row in rows}) == 1
        and not any(None in each for each in values)
        and math.prod(map(len, values)) == len(groups(rows, options)) == len(values_of(rows, owner))
    )


def _entry_of(row: Row, owner: str) -> str:
    if owner == "algorithm":
        return split_label(row["algorithm_asked"])[0]
    if owner == "faults":
        return re.sub(r"=[\d.e+-]+", "", row["faults"])
    return str(row.get(f"{owner}_name", ""))


def as_plotted(row: Row, options: Options, lists: Collection[str]) -> Row:
    """`system` becomes the config's entry, and a label loses the options that are among the `lists`."""
    plotted = row | {"system": row["system_name"], "system_label": row.get("system_title", row["system"])}
    plotted["workload_label"] = row["workload"]
    plotted.pop("system_title", None)
    for owner in ("workload", "algorithm", "overrides"):
        own = [column for column in options if options[column] == owner and row.get(column) is not None]
        # An override's column is far shorter than its pointer.
        if any(column in lists or owner == "overrides" for column in own):
            kept = [f"{column}={_text_of(row[column])}" for column in own if column not in lists]
            label = " ".join(filter(None, [_entry_of(row, owner), *kept]))
            # That of an algorithm may also tell what ran in its place.
            plotted[owner] = row[owner].replace(row.get(f"{owner}_asked", row[owner]), label)
    for column in lists:
        if options.get(column) == "faults":
            key = column.removeprefix("faults_")
            plotted["faults"] = re.sub(rf"(?<![^ ]){key}=[^ ;]+ ?", "", str(plotted["faults"])).strip()
    return plotted


def selected(rows: list[Row], where: Mapping[str, list[Value]]) -> list[Row]:
    for column, values in where.items():
        chosen = {id(row) for value in values for row in having(rows, column, value)}
        rows = [row for row in rows if id(row) in chosen]
    return rows


def having(rows: list[Row], column: str, value: Value) -> list[Row]:
    """The rows with a value as a config may type it. An entry's name stands for all its points."""
    spellings = list(_spellings(column, value))
    if column == "sweeps":
        return [row for row in rows if _text_of(value) in row[column].split("; ")]
    for cell_of in _readings(column):
        for spelling in spellings:
            if found := [row for row in rows if cell_of(row) == spelling]:
                return found
    return []


def no_such_value(rows: list[Row], column: str, value: Value) -> InputError:
    cells = dict.fromkeys(_text_of(cell_of(row)) for cell_of in _readings(column)[:2] for row in rows)
    names = dict.fromkeys(name for cell in cells for name in cell.split("; ") if name not in ("", "null"))
    return unknown(f"value of {column}:", value, list(names)[:50])


def _readings(column: str) -> list[Callable[[Row], Any]]:
    """The ways to read a row's value, the most exact first."""
    if column in ("system", "system_name"):
        names = ["system_name", "system", "system_family"]
    else:
        names = [{"system_label": "system", "algorithm": "algorithm_asked"}.get(column, column)]
    readings: list[Callable[[Row], Any]] = [lambda row, name=name: row.get(name) for name in names]  # type: ignore[misc]
    if column in ("system", "system_name"):
        readings.append(lambda row: short_name(row["system_family"]))
    if column in ("workload", "algorithm"):
        readings.append(lambda row: _entry_of(row, column))
    if column in ("processor", "engine_asked"):
        readings[0] = lambda row: row[column].lower()
    return readings


def _spellings(column: str, value: Value) -> Iterator[Any]:
    if value is None or value == "":
        yield from (None, "")
        return
    text = _text_of(value)
    yield from (text, text.lower())
    readers: dict[str, Callable[[str], Any]] = {"bytes": parse_size, "s": parse_time, "algorithm": label_text}
    readers["faults"] = lambda text: label_of(read_faults(text))
    readers |= dict.fromkeys(("system", "system_label", "system_family"), check_system)
    if isinstance(typed(text), str):  # a bare number is in the column's unit
        readers |= dict.fromkeys(RATE_UNITS, partial(in_unit_of, column))
    spelling = None
    with suppress(InputError), collected_warnings([]):
        spelling = readers.get(unit_of(column) or column, typed)(text)
    if spelling is not None and not isinstance(spelling, bool):
        yield spelling


def _text_of(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    return value if isinstance(value, str) else json.dumps(value)
