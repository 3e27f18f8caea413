"""The pages, as a reader meets them in a browser."""

import csv
import json
import random
import shutil

import pytest
from browser import find_chromium, opened_browser
from click.testing import CliRunner
from PIL import Image

from parasim.cli.group import group
from parasim.errors import InputError
from parasim.io.resources import packaged
from parasim.report.figures.output import draw_figures
from parasim.report.page.study_page import write_page
from parasim.study.config.model import Settings
from parasim.study.results.record import Record, settings_text
from parasim.study.results.table import aggregate

SCRIPT = "</script></title><script>console.error(1)</script><img src=x>"
FOLDER = "a #1 ?%20 é"


def runs():
    """10,000 of them. `=1+1` is the faster up to 50 kB."""
    noise = random.Random(1)
    for ranks in range(2, 27):
        for size in range(1, 101):
            for algorithm, time in (("=1+1", size), (SCRIPT, 50.5)):
                for seed in (1, 2):
                    time_s = (ranks + time + noise.random() / 10) * 1e-5
                    yield {
                        **{
                            "workload": SCRIPT,
                            "system": f"ring-{ranks}c1",
                            "ranks": ranks,
                            "bytes": size * 1e3,
                        },
                        **{"algorithm": algorithm, "seed": seed, "engine": "flow", "engine_asked": "flow"},
                        **{"finish_mean_s": time_s, "finish_max_s": time_s, "processor": "", "overrides": ""},
                        **{"warnings": SCRIPT * (size == 7), "made_on": "an abacus"},
                    }


def study_of(folder, rows):
    folder.mkdir(exist_ok=True)
    series = folder / "series.json"
    series.write_text(json.dumps(rows))
    aggregate([series], folder / "results.csv")
    Record(SCRIPT, SCRIPT, "section4_1", f"title: {SCRIPT}").with_run([series]).write(folder)
    return folder


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    results, rows = tmp_path_factory.mktemp("results"), list(runs())
    folder = study_of(results / FOLDER, [*rows, rows[0] | {"seed": 3, "error": f"stuck {SCRIPT}"}])
    Image.new("RGB", (1800, 700)).save(folder / "figure5.png")
    (folder / "comparison_summary.csv").write_text("setting,points,median_error_percent\n'=1+1,191,0.17208\n")
    done = CliRunner().invoke(group, ["report", str(results)], catch_exceptions=False)
    assert done.output.splitlines() == [str(folder / "report.html"), str(results / "index.html")]
    return folder / "report.html"


@pytest.fixture(scope="module")
def tab():
    if not find_chromium():
        pytest.skip("needs Chromium, on the PATH or in PARASIM_CHROMIUM")
    with opened_browser() as opened:
        yield opened


def column(tab, name):
    return tab.texts(f"#runs td:nth-child({tab.texts('#runs th').index(name) + 1})")


@pytest.mark.parametrize("width", [1366, 360])
def test_it_loads_alone_fits_the_screen_and_keeps_names_as_text(tab, page, width):
    tab.open(page, width)
    assert tab.texts("h1") == [SCRIPT]
    assert tab.texts("h2")[0] == "Findings"
    assert (
        tab.page.locator("#figures img").bounding_box()["y"]
        < 350
        < tab.page.locator("#findings").bounding_box()["y"]
    )
    assert tab.texts("#notices a") == ["1 run failed", "1 warning"]
    assert tab.texts("figcaption")[0].startswith("Figure 5. All-reduce time against")
    assert tab.texts(".ranking td:nth-child(-n+2)") == ["=1+1", "1,250 of 2,500", SCRIPT, "1,250 of 2,500"]
    assert tab.texts(".stretches b")[:3] == ["=1+1", "=1+1", SCRIPT]  # the failure sets 1 kB apart
    assert tab.texts("#agreement td") == ["=1+1", "191", "0.1721"]
    assert tab.texts("#problems li") == [f"Failed: stuck {SCRIPT}", f"Warning in 100 runs: {SCRIPT}"]
    assert "an abacus (10,000 runs)" in tab.texts("dd")
    assert set(column(tab, "algorithm")) == {"=1+1", SCRIPT}
    assert tab.page.evaluate("[...document.images].map(image => image.naturalWidth)") == [1800]
    tab.page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
    assert (tab.requests, tab.complaints) == ([page.as_uri()], [])


def test_the_table_sorts_filters_and_turns_pages(tab, page):
    tab.open(page)
    tab.page.click("#table summary")
    assert tab.texts("#count") == ["Rows 1 to 25 of 10,000"]
    for system, size, unit in (("ring-2c1", "1 kB", "µs"), ("ring-26c1", "100 kB", "ms")):
        tab.page.click("#runs th button:has-text('finish_mean_s')")
        assert (column(tab, "system")[0], column(tab, "bytes")[0]) == (system, size)
        assert column(tab, "finish_mean_s")[0].endswith(unit)

    tab.page.fill("#search", "RING-7c1 =1+1")
    tab.page.click("#next")
    assert tab.texts("#count") == ["Rows 26 to 50 of 200"]
    assert column(tab, "bytes")[:3] == ["88 kB", "87 kB", "87 kB"]
    tab.page.select_option("[name=seed]", "2")
    assert (tab.texts("#count"), set(column(tab, "seed"))) == (["Rows 1 to 25 of 100"], {"2"})
    tab.page.fill("#search", "ring-7c1 5 kB")
    assert column(tab, "bytes") == ["5 kB", "5 kB"]
    tab.page.click("#all-columns")
    assert column(tab, "workload") == [SCRIPT] * 2
    tab.page.fill("#search", "absent")
    assert (tab.texts("#count"), tab.texts("#runs td"), tab.complaints) == (["No row matches"], [], [])


def test_the_index_links_to_the_page(tab, page):
    index = page.parents[1] / "index.html"
    tab.open(index, 360)
    assert tab.texts("a") == [SCRIPT]
    assert (
        tab.texts("p")[0]
        == f"=1+1 and {SCRIPT} are each the fastest algorithm in 1,250 of 2,500 comparisons."
    )
    assert tab.page.evaluate("document.links[0].href") == page.as_uri()
    assert (tab.requests, tab.complaints) == ([index.as_uri()], [])


def test_a_study_whose_runs_all_failed_has_a_page(tab, tmp_path):
    tab.open(write_page(study_of(tmp_path, [next(runs()) | {"error": "stuck"}])).path)
    assert tab.texts(".headline, #problems li") == ["No point of this study finished.", "Failed: stuck"]
    assert not tab.complaints


def test_a_spreadsheet_takes_no_name_for_a_formula(page):
    with (page.parent / "results.csv").open() as file:
        assert {row["algorithm"] for row in csv.DictReader(file)} == {"'=1+1", SCRIPT}


@pytest.mark.parametrize(
    ("name", "content"),
    [("results.csv", ""), ("results.csv", "a;b\n1;2\n"), ("run.json", "[]"), ("figure5.png", "")],
)
def test_a_damaged_file_is_named(tmp_path, name, content):
    (study_of(tmp_path, [next(runs())]) / name).write_text(content)
    with pytest.raises(InputError, match=name):
        write_page(tmp_path)


def test_a_folder_of_the_first_release_gets_its_page(test_data, tmp_path):
    folder = shutil.copytree(test_data / "released/results/kept", tmp_path / "kept")
    draw_figures(None, "kept", folder / "results.csv")
    assert (folder / "figures.csv").read_text() == (
        test_data / "released/results/kept/figures.csv"
    ).read_text()
    assert "<b>recursive-doubling</b> takes" in write_page(folder).path.read_text()
    assert "The finish time by message size, algorithm and system." in (folder / "report.html").read_text()
    assert [line.split()[0] for line in write_page(folder).findings] == ["halving-doubling", "torus-2x2c2b4"]


def test_the_settings_on_a_page_are_a_config_of_the_same_study(tmp_path):
    for study in Settings.read([packaged("config/config.yaml")]).studies().values():
        (tmp_path / "again.yaml").write_text(settings_text(study))
        assert Settings.read([tmp_path / "again.yaml"]).study(study.name) == study
