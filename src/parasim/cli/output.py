"""What commands print: aligned text for people, or JSON with `--json`."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from parasim.io.overview import Table

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs to read.")


def print_json(value: object) -> None:
    """Print strict JSON. NumPy's arrays and numbers and paths may be in it; NaN and infinity become null."""
    click.echo(json.dumps(_plain(value), indent=2))


def print_fields(fields: Mapping[str, object]) -> None:
    """Print a name and its value a line."""
    print_table(fields.items())


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows of equal length in aligned columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def print_overview(tables: Iterable[Table]) -> None:
    """Print the tables that have rows, with an empty line between them."""
    for place, table in enumerate(each for each in tables if each.rows):
        if place:
            click.echo()
        print_table([table.header, *table.rows] if table.header else table.rows)
        if table.rest:
            click.echo(table.rest + table.in_json)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value
