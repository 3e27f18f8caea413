"""A study with an input of each kind, the ways to damage a file, and the study's jobs without Snakemake."""

import json
import os
from pathlib import Path

from click.testing import CliRunner
from study_jobs import Scheduler, run_planned_jobs

import parasim
from parasim.cli.job import command as job
from parasim.io.files import write_file
from parasim.io.resources import packaged
from parasim.report.figures.figure_sets import find_figure_set
from parasim.study import layout
from parasim.study.config.model import Settings
from parasim.study.results import seals
from parasim.study.run.dag import Plan
from parasim.system.supersim.labels import render_settings
from parasim.workloads.saving import save

FOLDER = Path("results/s")
TABLE = FOLDER / "results.csv"

RING = """
import json, os, sys
from pathlib import Path
from parasim.collectives import block
from parts.eager import EAGER
sys.path.insert(0, "lib")

def ring(s):
    from lazy import LAZY
    lanes = 1 + EAGER + LAZY + json.loads(Path(__file__).with_name("data.json").read_text())
    lanes += os.path.exists("more lanes")
    me, n = s.positions, s.n
    for lane in range(lanes):
        step = None
        for t in range(2 * (n - 1)):
            part = block(lane * n + (me - t) % n, of=lanes * n)
            step = s.send(me, (me + 1) % n, part, reduce=t < n - 1, after=step)
"""


def _config(value):
    sweeps = {
        "files": {"workloads": "graph.%d.pb", "systems": "nets/net.json", "algorithms": "how.json"},
        "labels": {
            "systems": "ring-4c1",
            "algorithms": "auto policy=policy.json",
            "sizes": [2e4, 1e4][: value + 1],
        },
    }
    study = {"engine": "flow", "figures": ["collectives", "sweep"][value], "sweeps": sweeps}
    return json.dumps({"studies": {"s": study}})


def _settings(value):
    settings = json.loads(render_settings("ring-4c1"))
    network = settings["network"]
    for key in ("dimension_widths", "dimension_weights", "concentration"):
        del network[key]
    network |= {"topology": "custom", "topology_file": "links.txt"}
    network["protocol_classes"][0]["routing"] = {"algorithm": "shortest_path", "latency": 1}
    network["router"]["transfer_latency"] = "$$(latency.json)$$"
    settings["simulator"]["channel_cycle_time"] *= 1 + value
    return json.dumps(settings | {"parasim": {"placement": "places.txt"}})


def _policy(value):
    rules = {"*": {"rules": [{"algorithm": ["unidir-ring", "recursive-doubling"][value]}]}}
    return json.dumps({"version": 1, "collectives": {"all-reduce": {"policy": "static", "systems": rules}}})


def _template(value):
    return packaged(layout.SYSTEM_TEMPLATE).read_text().replace("70", ["70", "90"][value])


# Each has two versions, 0 and 1, that give different tables. None is an absent file.
INPUTS = {
    layout.CONFIG: _config,
    "graph.%d.pb": lambda value: parasim.workloads.allreduce(4, 4e4 * (1 + value)),
    "nets/net.json": _settings,
    "nets/latency.json": lambda value: f"{10 + 80 * value}",
    "nets/links.txt": lambda value: "".join(f"r{n} r{n + 1} {1 + value}00Gb/s\n" for n in range(3)),
    "nets/places.txt": lambda value: ["0 1 2 3", "0 2 1 3"][value],
    "how.json": lambda value: json.dumps(
        {"collective": {"all-reduce": {"algorithm": ["mine/ring.py:ring", "mine/ring.py:again"][value]}}}
    ),
    "mine/ring.py": lambda value: RING.replace("1 + EAGER", f"{1 + value} + EAGER") + "again = ring\n",
    "mine/parts/eager.py": lambda value: f"EAGER = {2 * value}",
    "lib/lazy.py": lambda value: f"LAZY = {4 * value}",
    "mine/data.json": lambda value: f"{8 * value}",
    "more lanes": lambda value: [None, ""][value],
    "policy.json": _policy,
    layout.SYSTEM_TEMPLATE: _template,
}


def write_input(name, value):
    content = INPUTS[name](value)
    if content is None:
        Path(name).unlink(missing_ok=True)
    elif isinstance(content, str):
        write_file(name, content)
    else:
        save(content, name)


def _change_a_digit(content):
    """The last before an exponent, where there is one, so that it is a time's."""
    place = max(content.rfind(b"e-0") - 1, 0)
    return content[:place] + (b"2" if content[place : place + 1] == b"1" else b"1") + content[place + 1 :]


DAMAGES = {
    "a digit changed": _change_a_digit,
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "a line lost": lambda content: b"".join(content.splitlines(keepends=True)[:-1]),
    "deleted": lambda content: None,
}


def replace_content(path, content, keep_time=True):
    before = path.stat() if path.exists() else None
    if content is None:
        path.unlink(missing_ok=True)
        return
    write_file(path, content)
    if keep_time and before:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def planned():
    """The plan of the study `s`, and the files that it has Snakemake make again."""
    plan, scheduler = _planned()
    return plan, set(scheduler.forced)


def _planned():
    scheduler = Scheduler()
    plan = Plan(Settings.of_folder().studies(), scheduler, lambda *figures: find_figure_set(*figures).files)
    plan.table_order("s")
    return plan, scheduler


def run_every_job(with_figures=False):
    """In this process, as `--forceall` would. Returns the table."""

    def call(*arguments):
        assert CliRunner().invoke(job, list(map(str, arguments)), catch_exceptions=False).exit_code == 0

    plan, scheduler = _planned()
    folder, files = plan.folder("s"), [layout.ROWS.format(study="s")]
    folder.remove_leftovers()
    run_planned_jobs(plan, scheduler)
    call("aggregate", "--recipe", folder.table_recipe, plan.table_order("s").name, TABLE)
    if with_figures:
        call("summarise", "--recipe", folder.summary_recipe, FOLDER / "summary.csv", *files)
        names = (plan.studies["s"].figures or "sweep", "s", "s", folder.settings)
        call("plot", "--recipe", folder.figures_recipe, *names, TABLE, FOLDER / "summary.png", *files)
    folder.remove_what_the_table_outdates()
    write_file(layout.INDEX, "")
    seals.seal(layout.INDEX)
    return TABLE.read_text()
