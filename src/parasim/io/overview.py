"""A thing in a few small tables, which a command prints and a notebook shows."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS, _MOST_LETTERS = 40, 300
_CELL = 'style="text-align:left;padding:2px 12px 2px 0;white-space:pre-wrap"'


class Table(NamedTuple):
    header: Sequence[str]  # without one, each row starts with its name
    rows: Sequence[Sequence[object]]
    rest: str = ""  # what it leaves out
    in_json: str = ""  # the end of that sentence, where `--json` has the rest


def fields(values: Mapping[str, object]) -> Table:
    return Table((), list(values.items()))


def of_frame(frame: "pd.DataFrame") -> Table:
    rows = frame.itertuples(index=False)
    return Table(
        list(frame.columns), [[f"{c:.4g}" if isinstance(c, float) else c for c in row] for row in rows]
    )


def as_html(title: str, tables: Iterable[Table]) -> str:
    """For `_repr_html_`. It takes the notebook's colours, and is short whatever it is given."""
    shown = "".join(_table(table) for table in tables if table.rows)
    # These classes keep MathJax from taking a name with $ for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><strong>{_text(title)}</strong>{shown}</div>'


def _table(table: Table) -> str:
    def row(cells: Sequence[object], headings: int) -> str:
        tags = ("th" if column < headings else "td" for column in range(len(cells)))
        return "".join(
            ["<tr>", *(f"<{t} {_CELL}>{_text(c)}</{t}>" for t, c in zip(tags, cells, strict=True)), "</tr>"]
        )

    head = f"<thead>{row(table.header, len(table.header))}</thead>" if table.header else ""
    body = "".join(row(cells, not table.header) for cells in table.rows[:_MOST_ROWS])
    rest = f"and {len(table.rows) - _MOST_ROWS:,} more" if len(table.rows) > _MOST_ROWS else table.rest
    below = f"<div>{_text(rest)}</div>" if rest else ""
    return f'<table style="margin:6px 0 10px;table-layout:auto">{head}<tbody>{body}</tbody></table>{below}'


def _text(value: object) -> str:
    text = str(value)
    return html.escape(text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}…")
