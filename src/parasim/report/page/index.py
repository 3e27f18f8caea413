"""index.html: the studies of a folder."""

from collections.abc import Mapping
from pathlib import Path

from parasim.errors import InputError
from parasim.report.page.local_paths import ShortPaths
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
    return write_html(
        results / Path(layout.INDEX).name, "index.html.j2", studies=studies, absent=absent, page=layout.PAGE
    )


def _record(folder: Path) -> Record:
    try:
        return Record.read(folder)
    except InputError:  # its page is still worth a link
        return Record(folder.name, folder.name)
