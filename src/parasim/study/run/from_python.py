"""`parasim.run_study`. The workflow runs in a process of its own, which never imports the caller's program."""

import json
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from parasim.errors import InputError, ParaSimError, collected_warnings, warn
from parasim.io.files import write_file
from parasim.io.units import whole_number
from parasim.io.yaml_document import Document
from parasim.study import layout
from parasim.study.config.model import Config, Settings, Study, StudySection
from parasim.study.config.python_values import python_document

if TYPE_CHECKING:
    import pandas as pd

_UNNAMED = "unnamed"
_ONLY_AT_THE_TOP = ("hlo_examples_dir", "hlo_examples_url")
_BAD_INPUT = 2  # as an exit status
_PROGRESS = re.compile(r"Simulating |[\d,]+ of [\d,]+ points after ")
_FAILED_POINTS = re.compile(r"[\d,]+ of [\d,]+ points failed")
# A message goes on until the next, or until a line that the end of a run prints.
_MESSAGE = re.compile(
    r"^(Warning|Error): (.*?)(?=^(?:Warning: |Error: |Open |The table is |Nothing to be done)|\Z)",
    re.M | re.S,
)
_STOP_WAIT_S = 2


def run_study(
    study: Mapping[str, Any] | str,
    *,
    name: str | None = None,
    cores: int | None = None,
    progress: bool = True,
    **keys: Any,
) -> "pd.DataFrame":
    """Run a study, and give the rows of its `results.csv` as a DataFrame.

    It does what `parasim run` does in the current folder: the table, the figures and `report.html` go to
    `results/NAME/`, and a point that is stored already does not run again.

    - `study`: a dict of a study's keys, such as `systems`, `ranks`, `sizes`, `algorithms` and `plots`. Or the name of
      a study in `config/config.yaml`; without that file, of one that comes with ParaSim. A dict takes nothing from
      the config. It may hold a `Cluster`, but graphs, topologies and your own algorithms are named by their files.
    - `name`: of a study that is given as a dict. By default "unnamed", whose files the next such study replaces.
    - `cores`: how many to use. By default all.
    - `progress`: whether to print how far it is.
    - `keys`: replace those of the study, as in `run_study("example", sizes=["1kB", "1GB"])`.

    A row is one run. Its columns are `workload`, `system`, `ranks`, `algorithm`, `bytes`, `engine`, `seed`,
    `finish_mean_s`, `finish_std_s`, `finish_min_s`, `finish_max_s`, the options that are swept, and those of its kind
    of workload, which docs/studies.md lists. `attrs["folder"]` is the path of the study's folder, and
    `attrs["figures"]` lists its figures. If only some points fail, a warning names them, and the table lacks them.
    """
    from parasim.study.results.table import read_results

    config, checked = _config_of(study, name, keys)
    options = [] if isinstance(study, str) else ["--replace-workflow-config"]
    if cores is not None:
        options += ["--cores", str(whole_number("cores", cores))]
    with tempfile.TemporaryDirectory() as scratch:
        write_file(file := Path(scratch, "config.json"), json.dumps(config, ensure_ascii=False))
        status, output = _run([checked.name, *options, "--configfile", str(file)], progress)
    failure = _failure_in(status, output, checked.name)
    path = Path(layout.TABLE.format(study=checked.folder))
    if failure and not (_FAILED_POINTS.match(failure) and path.exists()):
        raise (InputError if status == _BAD_INPUT else ParaSimError)(failure)
    table = read_results(path)
    if failure and table.empty:
        raise ParaSimError(failure)
    if failure:
        warn(failure)
    figures = sorted(map(str, path.parent.glob("figure*.png")), key=lambda figure: (len(figure), figure))
    table.attrs = {"folder": str(path.parent), "figures": figures}
    return table


def _config_of(study: Any, name: str | None, keys: dict[str, Any]) -> tuple[dict[str, Any], Study]:
    """What the workflow is to read last, and the study that it then finds."""
    layers = []
    with collected_warnings([]):  # the workflow gives them again
        if isinstance(study, Mapping):
            name, keys = _UNNAMED if name is None else str(name), {**study, **keys}
        elif not isinstance(study, str):
            raise InputError(f"a study is a dict of its keys, or its name, not {study!r:.60}")
        elif name is not None:
            raise InputError(f"`name` is for a study that is given as a dict. This one is named {study!r}")
        else:
            own = Settings.of_folder()
            name, layers = own.study(study).name, [*own.layers]
        values = python_document("the study", keys).values
        top = {key: values.pop(key) for key in _ONLY_AT_THE_TOP if key in values}
        StudySection.from_document(Document("the study", values))
        config = top | {"studies": {name: values}}
        return config, Settings([*layers, Config.from_document(Document("the study", config))]).study(name)


def _run(arguments: list[str], progress: bool) -> tuple[int, str]:
    """The exit status of `parasim run`, and what it printed beside its progress."""
    command, lines = [sys.executable, "-P", "-m", "parasim", "run", *arguments], []
    pipes: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    with subprocess.Popen(command, text=True, errors="replace", **pipes) as process:
        try:
            for line in process.stdout or ():
                if not (_PROGRESS.match(line) or line.endswith(" stored already\n")):
                    lines.append(line)
                elif progress:
                    print(line, end="", file=sys.stderr, flush=True)
        except BaseException:
            _stop(process)
            raise
    return process.returncode, "".join(lines)


def _stop(process: subprocess.Popen[str]) -> None:
    """Ctrl-C in a terminal reaches the jobs too, but another interruption may reach only this process."""
    try:
        process.communicate(timeout=_STOP_WAIT_S)
    except subprocess.TimeoutExpired:
        with suppress(psutil.NoSuchProcess):
            workflow = psutil.Process(process.pid)
            for each in [workflow, *workflow.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(signal.SIGINT)
        process.communicate()


def _failure_in(status: int, output: str, name: str) -> str:
    """Gives the run's warnings again, and returns its errors."""
    errors: list[str] = []
    for kind, message in dict.fromkeys(_MESSAGE.findall(output)):
        message = message.partition(f"\n{name}:\n")[0].strip()  # the study's findings follow its name
        (warn if kind == "Warning" else errors.append)(message)
    if not status:
        return ""
    errors.sort(key=lambda error: not _FAILED_POINTS.match(error))
    return "\n".join(errors) or f"the workflow ended with status {status}: {output.strip()}"
