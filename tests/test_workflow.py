"""The workflow through the real Snakemake. Each start costs seconds, so there are few."""

import compileall
import csv
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import parasim
from parasim.io.resources import packaged
from parasim.study.run.snakemake_glue import drop_default_rate_limit

STUDY = "=1+1 it's <b>$x</b> & {y}"
REMOTE = "hlo-examples:hlo_after_optimizations_mnist_8_gpus.txt"
CONFIG = """
studies:
  "=1+1 it's <b>$x</b> & {y}":
    workloads: {kind: allreduce, name: "=1+1 $a$ {b} `c`"}
    systems: ring-4c1
    algorithms: bidir-ring
    sizes: [1kB, 2kB]
  broken: {workloads: absent.pb, systems: ring-4c1}
"""


def run(folder, *arguments, source=Path(parasim.__file__).parents[1]):
    done = subprocess.run(
        [sys.executable, "-m", "parasim", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(source)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The built wheel, in a folder of its own. Its dependencies are this environment's."""
    from hatchling.builders.wheel import WheelBuilder

    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(packaged("."))).build(directory=str(folder), versions=["standard"])
    shutil.unpack_archive(wheel, folder / "site", "zip")
    compileall.compile_dir(folder / "site", quiet=1)  # as pip does
    return folder / "site"


def job_counts(output):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}


@pytest.mark.slow
def test_a_study_runs_and_then_only_what_is_new_or_missing(tmp_path, installed):
    from_wheel = partial(run, source=installed)
    folder = tmp_path / "my études"
    folder.mkdir()
    (folder / "mine.yaml").write_text(CONFIG)
    command = ["run", STUDY, "--cores", "1", "--configfile", "mine.yaml"]
    (folder / "all.yaml").write_text(CONFIG.replace("absent.pb", REMOTE))
    only_these = ["--replace-workflow-config", "--configfile", "all.yaml"]
    mirror = f"hlo_examples_url={(tmp_path / 'no mirror').as_uri()}"
    code, output = from_wheel(folder, "run", "all", "--cores", "1", *only_these, "--config", mirror)
    assert code == 0, output
    assert output.count("cannot download") == output.count("the study broken was left out: cannot") == 1
    assert "2 points, 0 stored" in output and "/report.html" in output and "jobid" not in output
    assert "Finished jobid" in next(folder.glob(".snakemake/log/*")).read_text()
    index = (folder / "results/index.html").read_text()
    assert "/report.html" in index and "could not be downloaded" in index
    code, output = from_wheel(folder, "run", "--report", "workflow.html", *only_these, "--config", mirror)
    assert code == 0, output
    assert "figure1.png" in (folder / "workflow.html").read_text()
    results = folder / "results" / "=1+1 it's _b_$x__b_ & _y_"
    with (results / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row["workload"] for row in rows} == {"'=1+1 $a$ {b} `c`"}
    for row in rows:
        graph = parasim.workloads.allreduce(4, row["bytes"])
        assert (
            float(row["finish_mean_s"]) == parasim.simulate(graph, "ring-4c1", "bidir-ring").finish_s.mean()
        )
    assert [row["bytes"] for row in rows] == ["1000", "2000"]
    assert "&lt;b&gt;$x&lt;/b&gt;" in (results / "report.html").read_text()

    output = from_wheel(folder, *command, "-n", "-p", "--config", "algorithms=[bidir-ring, unidir-ring]")[1]
    counts = job_counts(output)
    assert (counts["translate"], counts["simulate"], counts["aggregate"]) == (1, 1, 1)
    assert "build_graphs" not in counts and "Simulating 2 points" in output
    assert set(re.findall(r"--(?:no-)?estimate", output)) == {"--no-estimate"}

    (results / "figure1.pdf").unlink()
    assert job_counts(from_wheel(folder, *command, "-n")[1]).keys() == {"plot_sweep", "conclude", "total"}


def test_a_misspelt_study_gets_a_suggestion_and_no_traceback(tmp_path):
    code, output = run(tmp_path, "run", "sectoin4_1", "--cores", "1")
    assert code == 2
    assert "Did you mean 'section4_1'?" in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "name a study: example, "),
        (["--config", "seeds=2", "example"], "Put the study before --config"),
        (["example", "--config", "sizes=[1kB,", "2kB]"], "quote a value"),
        (["--configfile", __file__, "example"], "Put the study before --configfile"),
    ],
)
def test_a_slip_on_the_command_line_gets_advice(cli, monkeypatch, arguments, advice):
    monkeypatch.delattr(os, "execv")  # it would replace this process
    assert advice in cli("run", *arguments, status=2).stderr


def test_snakemake_still_has_the_rate_limit_that_the_workflow_drops():
    from snakemake.cli import get_argument_parser
    from snakemake.scheduling.job_scheduler import JobRateLimiter, JobScheduler

    def limiter_after(*options):
        limit = get_argument_parser().parse_args(options).max_jobs_per_timespan
        scheduler = SimpleNamespace(job_rate_limiter=JobRateLimiter(limit))
        drop_default_rate_limit(SimpleNamespace(scheduler=scheduler))
        return scheduler.job_rate_limiter

    assert "job_rate_limiter" in JobScheduler.schedule.__code__.co_names
    assert limiter_after() is None
    assert limiter_after("--max-jobs-per-timespan", "5/1m").max_jobs == 5


def test_the_wheel_holds_every_file_of_the_package(installed):
    package = Path(parasim.__file__).parent
    files = {path.relative_to(package) for path in package.rglob("[!.]*.*") if path.suffix != ".pyc"}
    assert {file for file in files if not (installed / "parasim" / file).exists()} == set()


def test_the_wheel_holds_the_whole_workflow(tmp_path, installed):
    folder = tmp_path
    assert run(folder, "init", source=installed)[0] == 0
    assert (folder / "profiles/slurm/config.yaml").exists()
    config = folder / "config/config.yaml"
    config.write_text(config.read_text().replace("  example:", "  mine:"))
    assert "kept   config/config.yaml" in run(folder, "init", source=installed)[1]

    code, output = run(folder, "run", "mine", "-n", "-p", "--resources", "mem_mb=4000", source=installed)
    assert code == 0, output
    assert str(installed / "parasim/data/profiles/default") in output
    assert set(re.findall(r"--(?:no-)?estimate", output)) == {"--estimate"}, "memory is shared out"
    stages = {"build_graphs", "render_translation_config", "render_supersim_config", "translate", "simulate"}
    assert stages | {"aggregate", "plot_sweep"} < job_counts(output).keys()


def test_the_tune_target_hands_every_source_of_the_config_to_the_tuner(tmp_path):
    (tmp_path / "my {own}.yaml").write_text("tune: {policy: round-robin, collectives: all-gather}")
    sources = ["--configfile", "my {own}.yaml", "--config", "algorithms=[bruck,direct]"]
    status, output = run(tmp_path, "run", "tune", "--cores", "1", *sources)
    assert status == 0, output
    assert '"algorithms": ["bruck", "direct"]' in (tmp_path / "results/tune/policy.json").read_text()


@pytest.mark.slow
def test_validation_takes_measured_runs_and_leaves_a_study_its_name(tmp_path):
    code, output = run(tmp_path, "run", "validation", "-n")
    assert code == 0 and "collectives.csv" in output and "training_steps.csv" in output, output
    (tmp_path / "runs.csv").touch()
    study = "studies: {validation: {systems: ring-4c1, sizes: 1kB}}"
    (tmp_path / "mine.yaml").write_text(f"training_runs: runs.csv\n{study}")
    code, output = run(tmp_path, "run", "validation", "-n", "--configfile", "mine.yaml")
    assert code == 0 and {"compare_with_measured", "simulate"} <= job_counts(output).keys(), output
