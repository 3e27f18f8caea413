"""index.html: the studies of a folder."""

import html
import re
from collections.abc import Mapping
from pathlib import Path

from parasim.errors import InputError
from parasim.report.local_paths import ShortPaths
from parasim.report.page.markup import write_html
from parasim.study import layout
from parasim.study.results.record import Record


def write_index(
    results: Path, expected: Mapping[str, str] | None = None, left_out: Mapping[str, str] | None = None
) -> Path:
    """List each study that has a page, then the `expected` that have none. Both mappings are by folder."""
    expected, left_out = expected or {}, left_out or {}
    left_out = ShortPaths(texts=left_out.values()).row(left_out)
    found = sorted(page.parent.name for page in results.glob(f"*/{layout.PAGE}"))
    studies = {folder: _record(results / folder) for folder in [*expected, *found] if folder in found}
    absent = {name: left_out.get(folder, "") for folder, name in expected.items() if folder not in found}
    headlines = {folder: _headline(results / folder / layout.PAGE) for folder in studies}
    return write_html(
        results / Path(layout.INDEX).name,
        "index.html.j2",
        studies=studies,
        headlines=headlines,
        absent=absent,
        page=layout.PAGE,
    )


def _headline(page: Path) -> str:
    """From the page's head, so that the two agree and no table is read."""
    with page.open(encoding="utf-8", errors="replace") as file:
        found = re.search('<meta name="description" content="([^"]*)">', file.read(20_000))
    return html.unescape(found[1]) if found else ""


def _record(folder: Path) -> Record:
    try:
        return Record.read(folder)
    except InputError:  # its page is still worth a link
        return Record(folder.name, folder.name)
