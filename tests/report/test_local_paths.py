import json
import re
from pathlib import Path

import pytest

from parasim.report.figures.output import draw_figures
from parasim.report.local_paths import ShortPaths
from parasim.report.page.index import write_index
from parasim.report.page.study_page import write_page
from parasim.study.results.record import Record
from parasim.study.results.table import aggregate


@pytest.fixture(autouse=True)
def top(tmp_path, monkeypatch):
    (tmp_path / "my études, 2").mkdir()
    monkeypatch.chdir(tmp_path / "my études, 2")
    monkeypatch.setenv("HOME", "/home/alice")
    return tmp_path


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("/home/alice/nets/a.json: no such file", "~/nets/a.json: no such file"),
        ("{here}/a.pb on /scratch/bob/net.json (flit)", "./a.pb on …/net.json (flit)"),
        ("[/data/1/x/a.csv, '/data/2/x/a.csv']", "[…/1/x/a.csv, '…/2/x/a.csv']"),
        ("/parasim/placement=/data/p.txt", "/parasim/placement=…/p.txt"),
        ("cannot download file:///data/a.txt", "cannot download …/a.txt"),
        ("/network/router/vcs=2 at 5 GB/s, 1 / 2, a/b/c.pb, https://example.org/a/b", None),
    ],
)
def test_only_absolute_paths_are_shortened(text, short):
    text = text.format(here=Path.cwd())
    assert ShortPaths(texts=[text]).text(text) == (short or text)


def test_pages_and_figures_tell_files_of_one_name_apart_without_their_paths(top, table_of):
    systems = [f"{top}/{name}/net.json" for name in ("slow", "fast")]
    times = {"finish_mean_s": [2.0, 1.0], "finish_max_s": 2.0, "algorithms_used": "all-reduce: bidir-ring"}
    table = table_of({"system": systems, "engine": "flit", "warnings": f"{systems[0]}: odd", **times})
    rows = table.to_dict("records")
    series, folder = Path("series.json"), Path("results/mine")
    series.write_text(json.dumps([*rows, rows[0] | {"algorithm": "direct", "error": f"{systems[0]}: stuck"}]))
    aggregate([series], folder / "results.csv")
    draw_figures(None, "A title", folder / "results.csv")
    Record("mine", "A title", "sweep", f"systems: {systems}").with_run([series]).write(folder)
    page = write_page(folder).path.read_text()
    index = write_index(folder.parent, {"other": "other"}, {"other": f"cannot read {systems[0]}"}).read_text()
    plotted = (folder / "figures.csv").read_text()

    assert re.findall(r"…/\w+/net.json,\d", plotted) == ["…/slow/net.json,2", "…/fast/net.json,1"]
    assert "direct failed here" in page
    assert str(top) not in page + index + plotted
    assert systems[0] in (folder / "results.csv").read_text()
