"""The manual's commands run, and its links lead somewhere.

A page's `sh` and `python` blocks run in order in one folder. A command that needs something of the reader's own,
or a tool that ParaSim does not install, goes in a `console` block or is listed here.
"""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
NEEDS_JAX = ("import jax", '"step.hlo"')
SMALL_STUDY = "example"  # the others take minutes, so they are only planned here

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(block):
    return [line for line in block.replace("\\\n", " ").splitlines() if line.strip()]


@pytest.fixture(scope="module")
def workflow_runs(tmp_path_factory):
    """Runs each distinct workflow command once, and gives its results to every page that has it."""
    folder, done = tmp_path_factory.mktemp("workflow"), set()

    def run(arguments):
        if "--cores" in arguments:
            del arguments[arguments.index("--cores") : arguments.index("--cores") + 2]
        if tuple(arguments) not in done:
            done.add(tuple(arguments))
            dry = [] if arguments == [SMALL_STUDY] else ["--dry-run"]
            command = [sys.executable, "-m", "parasim", "run", *arguments, *dry]
            outcome = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert outcome.returncode == 0, outcome.stderr
        if arguments == [SMALL_STUDY]:
            shutil.copytree(folder / "results", "results", dirs_exist_ok=True)

    return run


@each_page
def test_commands_run(page, cli, workflow_runs):
    shutil.copytree(ROOT / "graphs", "graphs", ignore=shutil.ignore_patterns("generated"))
    for language, block in blocks(page):
        if language == "python":
            if not any(mark in block for mark in NEEDS_JAX):
                exec(compile(block, page.name, "exec"), {})
            if page.name == "own-algorithm.md" and "def ring(" in block:
                Path("my_ring.py").write_text(block)
            continue
        for line in commands(block):
            match shlex.split(line.removeprefix("scripts/run "), comments=True):
                case ["snakemake", *arguments] | ["parasim", "run", *arguments]:
                    workflow_runs(arguments)
                case ["parasim", *arguments]:
                    cli(*arguments)
                case ["pytest", *_]:
                    pass  # this run
                case _:
                    subprocess.run(line, shell=True, check=True)


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", text, re.M)
    }


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target


def test_the_contents_list_every_page():
    contents = DOCS / "README.md"
    names = [page.relative_to(DOCS) for page in DOCS.rglob("*.md") if page != contents]
    assert [name for name in names if f"({name})" not in contents.read_text()] == []


def test_the_reference_is_that_of_the_source():
    pages = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["pages"]()
    assert sorted(pages) == sorted((DOCS / "reference").iterdir())
    outdated = [path.name for path, text in pages.items() if path.read_text() != text]
    assert not outdated, "run scripts/reference.py"
