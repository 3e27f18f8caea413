import os
import py_compile
import re
import shlex
import sys
from pathlib import Path

import pytest

import parasim
from parasim import InputError, ParaSimWarning
from parasim.collectives import block, own
from parasim.io.files import write_file
from parasim.io.reads import are_unchanged, collected_reads
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner

PAGE = (Path(__file__).parents[2] / "docs/own-algorithm.md").read_text()
EXAMPLE, COMMANDS = (re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("python", "sh"))
GRAPH = parasim.workloads.allreduce(5, 1e5, reduction_s=1e-6)

pytestmark = pytest.mark.filterwarnings("error::parasim.ParaSimWarning")


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("my_ring.py", EXAMPLE)


def finish(algorithm=None, engine="analytic", **others):
    return parasim.simulate(GRAPH, "ring-5c1b1", algorithm, engine=engine, **others).finish_s.tolist()


def test_the_commands_of_the_docs(cli):
    check, _, simulation = (cli(*shlex.split(line)[1:]) for line in COMMANDS.splitlines())
    assert "correct on 1-17 ranks" in check.stdout
    assert "my_ring.py:ring lanes=2" in simulation.stdout


@pytest.mark.parametrize("engine", ["flit", "flow", "analytic"])
def test_the_example_is_the_built_in_ring_on_every_engine(engine):
    assert finish("my_ring.py:ring", engine) == finish("unidir-ring", engine)


def test_every_way_to_name_it(tmp_path, monkeypatch):
    expected = finish("my_ring.py:ring lanes=3")
    assert expected != finish("my_ring.py:ring")
    write_file("Mes Algos é/Ring.py", "\ufeff" + EXAMPLE.replace("\n", "\r\n"))
    write_file(
        "Mes Algos é/t.json", '{"collective": {"all-reduce": {"algorithm": "Ring.py:ring", "lanes": 3}}}'
    )
    write_file("site/own_package/__init__.py", EXAMPLE)
    write_file("site/own-1.dist-info/METADATA", "Name: own\nVersion: 1\n")
    write_file("site/own-1.dist-info/entry_points.txt", "[parasim.algorithms]\nmy-ring = own_package:ring\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(own, "registered", own.registered.__wrapped__)

    assert finish(translation="Mes Algos é/t.json") == expected
    for name in ("Mes Algos é/Ring.py:ring", "my_ring:ring", "own_package:ring", "my-ring"):
        assert finish(f"{name} lanes=3") == expected
    assert finish({"algorithm": sys.modules.pop("own_package").ring, "lanes": 3}) == expected
    assert len(parasim.translate(GRAPH, "Mes Algos é/t.json")) == 5


@pytest.mark.parametrize("edited", ["front.py", "my_ring.py"])
def test_an_edit_changes_only_its_own_points_of_a_study(edited):
    def keys():
        series = Planner().series(Settings.read(["c.yaml"]).study("s"))
        return {point.columns["algorithm"]: point.key for each in series for point in each.points}

    write_file("front.py", "from my_ring import ring\n")
    write_file(
        "c.yaml",
        "studies: {s: {sizes: 1kB, systems: ring-4c1, algorithms: "
        "[bidir-ring, {algorithm: 'front.py:ring', lanes: [1, 2]}]}}",
    )
    before = keys()
    assert before == keys()
    write_file(edited, Path(edited).read_text() + "\nLIMIT = 1\n")
    changed = [name for name, key in keys().items() if key != before[name]]
    assert changed == ["front.py:ring lanes=1", "front.py:ring lanes=2"]


def test_an_edit_takes_effect_at_once_and_a_wrong_algorithm_warns():
    finish("my_ring.py:ring")
    write_file("my_ring.py", EXAMPLE.replace("turn < n - 1,", "turn < n - 2,"))
    with pytest.warns(
        ParaSimWarning, match="my_ring.py:ring is not a correct all-reduce on 5 ranks: .* lacks"
    ):
        finish("my_ring.py:ring")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(s):\n    1 / 0", r"bad.py, line 2: ZeroDivisionError"),
        ("def f(s:\n", r"bad.py, line 1: SyntaxError"),
        ("\nimport absent_module", r"bad.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("def ff(s): pass", "Did you mean 'ff'"),
        ("f = 3", "plain function"),
        ("def f(): pass", "first parameter"),
        ("def f(s): yield", "yield"),
        ("def f(s, k): pass", "needs the option 'k'"),
        ("def f(s): s.send(0, s.n)", "line 1: step 0: positions must be integers from 0 to 4"),
        ("def f(s): s.send(0, 1, 100)", "a part comes from"),
        ("def f(s): s.send(0, 1, after='x')", "`after` takes"),
        ("from parasim.collectives import *\ndef f(s): s.send(0, 1, block([0, 1], 2))", "2 parts for 1"),
        ("from parasim.collectives import *\ndef f(s): s.send(0, 1, block(0.5, 2))", "whole numbers"),
        ("from parasim.collectives import *\n@implements\ndef f(s): pass", "unknown collective"),
    ],
)
def test_errors_in_it_are_reported(code, message):
    write_file("bad.py", code)
    with pytest.raises(InputError, match=message):
        finish("bad.py:f")


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ("absent.py:f", "cannot read"),
        ("my_ring.py", "name the function too"),
        ("absent_module:f", "No module named"),
        ("my_ring.py:ring lanes=many", "lanes: .* integer"),
        ("my_ring.py:ring lane=2", "Did you mean 'lanes'"),
    ],
)
def test_errors_in_naming_it_are_reported(label, message):
    with pytest.raises(InputError, match=message):
        finish(label)


def test_a_schedule_too_costly_to_check_translates_with_a_warning():
    def lossy(schedule):
        schedule.send(1, 0, block(0, 2), reduce=True)
        for _ in range(2001):
            schedule.send([], [])

    with pytest.warns(parasim.ParaSimWarning, match="lossy is not checked as all-reduce on 5 ranks"):
        assert max(finish(lossy)) > 0


LANES = "from my_ring import ring\n{top}\ndef f(s):\n    {inside}\n    ring(s, N)\n"


@pytest.mark.parametrize(
    ("top", "inside", "file"),
    [
        ("from knobs import N", "", "knobs.py"),
        ("", "from knobs import N", "knobs.py"),
        ("", "from package.inner.knobs import N", "package/inner/knobs.py"),
        ("import sys; sys.path.insert(0, 'lib')", "from knobs import N", "lib/knobs.py"),
        ("import importlib", "N = importlib.import_module('knobs').N", "knobs.py"),
        ("import pathlib; N = int(pathlib.Path('n.txt').read_text()[-1])", "", "n.txt"),
        ("import numpy", "N = int(numpy.loadtxt('n.txt', usecols=2))", "n.txt"),
    ],
)
@pytest.mark.parametrize("name", ["front.py:f", "front_package.front:f"])
def test_an_edit_to_what_it_imports_or_opens_is_seen(top, inside, file, name):
    for path in ("front.py", "front_package/front.py"):
        write_file(path, LANES.format(top=top, inside=inside))
    write_file("front_package/__init__.py", "")
    reads, search_path = {}, list(sys.path)
    for lanes in (1, 3):
        write_file(file, f"N = {lanes}")
        os.utime(file, (1e9, 1e9))
        assert not reads or not are_unchanged(reads)
        with collected_reads({}) as reads:
            assert finish(name) == finish(f"my_ring.py:ring lanes={lanes}")
        assert file in reads and are_unchanged(reads)
        if file.endswith(".py"):
            py_compile.compile(file)  # which Python would take for that of the next version
    assert sys.path == search_path and "knobs" not in sys.modules


@pytest.mark.parametrize(
    "inside",
    [
        "N = 1 + os.path.exists('new/knobs.py')",
        "N = 1 + len(glob.glob('new/*.py'))",
        "try: from new.knobs import N\n    except ImportError: N = 1",
        "try: N = int(open('new/knobs.py').read()[-1])\n    except OSError: N = 1",
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_file_that_it_looked_for_in_vain_is_an_input(inside):
    write_file("front.py", LANES.format(top="import glob, os", inside=inside))
    with collected_reads({}) as reads:
        finish("front.py:f")
    assert are_unchanged(reads)
    write_file("new/knobs.py", "N = 2")
    assert not are_unchanged(reads)
    assert finish("front.py:f") == finish("my_ring.py:ring lanes=2")


def test_libraries_and_what_it_writes_are_no_inputs():
    inside = "import colorsys, numpy.ma; N = 1\n    with open('log', 'a') as log: log.write('x')"
    write_file("front.py", LANES.format(top="", inside=inside))
    with collected_reads({}) as reads:
        finish("front.py:f")
    assert {path for path, content in reads.items() if content} == {"front.py", "my_ring.py"}


def test_two_algorithms_may_each_have_a_helper_of_one_name():
    for lanes in (2, 3):
        write_file(f"{lanes}/knobs.py", f"N = {lanes}")
        write_file(f"{lanes}/my_ring.py", EXAMPLE)
        write_file(f"{lanes}/front.py", LANES.format(top="", inside="from knobs import N"))
    for lanes in (2, 3, 2):
        assert finish(f"{lanes}/front.py:f") == finish(f"my_ring.py:ring lanes={lanes}")
