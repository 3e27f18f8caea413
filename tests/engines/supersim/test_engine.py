"""The supersim engine, with scripts in the binary's place."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

import parasim
from graphs import graph_of, message, messages_graph
from parasim.engines.supersim.binary import find_binary
from parasim.engines.supersim.logs import read_log
from parasim.errors import ParaSimError
from parasim.graph.builder import Builder
from parasim.io.resources import packaged
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore

HEADER = "processor_id,instruction_name,opcode,ready,started,finished,clock,wall\n"
# Rank r computes for 1 s and gets a message at 2 + r s. The inputs are copied to `seen`.
LOGGING = f"""
cp -r "$folder" "$(dirname "$0")/seen"
for rank in 0 1 2 3; do
    printf '{HEADER}%s\\n%s\\n' "$rank,work,delay,0,0,1,1,1" "$rank,in,recv-done,1,1,$((2 + rank)),1,1" \\
        > "$folder/log.$rank.csv"
done
"""
SLEEPING = (
    'sleep 60 & echo $! > "$(dirname "$0")/pid.new"; mv "$(dirname "$0")"/pid.new "$(dirname "$0")/pid"; wait'
)
MESSAGE = messages_graph([(0, 1, 1000, 0.0)])


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch é").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch é"))
    return tmp_path / "scratch é"


@pytest.fixture
def fake(tmp_path, scratch, monkeypatch):
    def install(script):
        path = tmp_path / "supersim"
        path.write_text(f'#!/bin/sh\nfolder=$(dirname "$1")\n{script}\n')
        path.chmod(0o755)
        monkeypatch.setenv("PARASIM_SUPERSIM", str(path))
        return path

    return install


def simulate(graph=MESSAGE, system="ring-4", **more):
    return parasim.simulate(graph, system, engine="supersim", **more)


def has_ended(pid):
    for _ in range(100):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_it_hands_over_graphs_and_settings_and_reads_the_logs(fake, scratch, tmp_path):
    fake(LOGGING)
    overrides = {"/workload/applications/0/graph_terminal/log_file": tmp_path / "kept/%d.csv", "cores": 2}
    result = simulate(
        system=packaged("supersim_configs/input_queued_torus.json"), seed=7, overrides=overrides
    )
    assert (result.engine, result.seed) == ("supersim", 7)
    assert [result.finish_s.tolist(), result.compute_s.tolist()] == [[2, 3], [1, 1]]
    assert result.bytes_sent.tolist() == [1000, 0]
    settings = json.loads((tmp_path / "seen/settings.json").read_text())
    assert settings["simulator"]["random_seed"] == 7
    assert settings["workload"]["applications"][0]["graph_terminal"]["cores"] == 2
    graphs = parasim.load(tmp_path / "seen/graph.%d.pb")
    assert [graph.name == "idle" for graph in graphs.values()] == [False] * 2 + [True] * 6
    assert sorted(path.name for path in (tmp_path / "kept").iterdir()) == ["0.csv", "1.csv"]
    assert not list(scratch.iterdir())


def test_a_recorded_run_gives_what_the_flit_engine_does(fake, test_data):
    logs = test_data / "reference/supersim/logs"
    fake(f'cp "{logs}"/log.*.csv "$folder"')
    graphs = parasim.load(logs / "graph.%d.pb")
    overrides = {"/workload/applications/0/graph_terminal/log_file": None}
    theirs = simulate(graphs, logs / "settings.json", overrides=overrides)
    ours = parasim.simulate(graphs, logs / "settings.json")
    assert theirs.finish_s[0] == 2.432039e-6
    assert theirs.finish_s == pytest.approx(ours.finish_s, rel=1e-9)
    assert theirs.compute_s == pytest.approx(ours.compute_s)
    assert (theirs.bytes_sent == ours.bytes_sent).all()


def test_a_log_with_odd_names_and_several_cores(tmp_path):
    rows = ["0,a,b,delay,0,1,3,2,2", "0,two\nlines,delay,0,2,2.5,0.5,0.5", "0,c,infeed,0,5,6,1,1"]
    (tmp_path / "log.csv").write_text(HEADER + "\n".join([*rows, "0,all,call,0,1,6,3.5,5\n"]))
    assert read_log(tmp_path / "log.csv") == (6, 2, 0, 1)


@pytest.mark.parametrize(
    ("script", "error", "cause"),
    [
        (
            "echo 'duplicate component name detected: x' >&2; exit 134",
            parasim.InputError,
            "two-level fat tree",
        ),
        ("echo 'Assertion `received_.emplace(a, b).second' >&2; exit 134", parasim.InputError, "ran ahead"),
        ("echo 'Assertion `remainingTerminals_ == 0' >&2; exit 134", parasim.DeadlockError, "never finished"),
        ("echo 'no such router'; exit 3", ParaSimError, "status 3.*\n  no such router"),
        ("kill -9 $$", ParaSimError, "lack of memory"),
        ("true", ParaSimError, "cannot read SuperSim's log"),
        (LOGGING + 'printf 1,x >> "$folder/log.1.csv"', ParaSimError, "cut short"),
        (LOGGING.replace("recv-done", "null"), ParaSimError, "rank 1 got 0 of its 1 messages"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_log(fake, scratch, script, error, cause):
    fake(script)
    with pytest.raises(error, match=cause) as caught:
        simulate()
    (output,) = scratch.glob("*/output.txt")
    assert str(output) in str(caught.value)


def conditional():
    build = Builder()
    branches = [build.subroutine("way", [build.instruction("work", "delay")], probability=0.5) for _ in "ab"]
    return graph_of(build, [build.instruction("choice", "conditional", subroutines=tuple(branches))])


def unmatched_receive():
    build = Builder()
    return graph_of(build, [*message(build, 1, 0, 8), message(build, 0, 1, 8)[1]])


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"graph": messages_graph([(0, 1, 2**32, 0.0)])}, parasim.InputError, "4 GiB"),
        ({"graph": conditional()}, parasim.InputError, "'choice' has several possible branches"),
        ({"graph": unmatched_receive()}, parasim.DeadlockError, "rank 1 waits for rank 0 in 'recv'"),
        ({"overrides": {"send_order": "program"}}, parasim.InputError, "/parasim/send_order"),
        ({"overrides": {"message_overhead_s": 1e-6}}, parasim.InputError, "/parasim/message_overhead_s"),
        (
            {"system": packaged("supersim_configs/leaf_spine.csv")},
            parasim.InputError,
            "custom topologies, which the supersim engine lacks",
        ),
        ({"log": "log.csv"}, parasim.InputError, "a timeline, which the supersim engine lacks"),
    ],
)
def test_what_it_would_get_wrong_is_refused_before_it_starts(fake, scratch, arguments, error, cause):
    fake("exit 1")
    with pytest.raises(error, match=cause):
        simulate(**arguments)
    assert not list(scratch.iterdir())


def test_the_time_limit_kills_it_and_its_children(fake, tmp_path):
    fake(SLEEPING)
    with pytest.raises(ParaSimError, match=r"time limit of 1 s\. See .*output\.txt"):
        simulate(time_limit_s=1)
    assert has_ended(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_parasim_kills_it(fake, tmp_path, number):
    script = (
        "import signal, sys; from pathlib import Path; from parasim.engines.supersim.binary import run_binary\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "run_binary(*map(Path, sys.argv[1:]), None)"
    )
    arguments = [fake(SLEEPING), tmp_path / "settings.json", tmp_path / "output.txt"]
    with subprocess.Popen([sys.executable, "-c", script, *arguments], stderr=subprocess.DEVNULL) as parent:
        while not (tmp_path / "pid").exists() and parent.poll() is None:
            time.sleep(0.05)
        parent.send_signal(number)
    assert has_ended(int((tmp_path / "pid").read_text()))


def test_where_the_binary_is_looked_for(fake, tmp_path, monkeypatch):
    binary = fake("")
    assert find_binary() == binary
    assert find_binary("/bin/sh") == Path("/bin/sh")
    with pytest.raises(parasim.InputError, match="is not a program"):
        find_binary(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PARASIM_SUPERSIM", "/nowhere/supersim")
    with pytest.raises(parasim.InputError, match=r"PARASIM_SUPERSIM: .* does not exist"):
        find_binary()
    monkeypatch.delenv("PARASIM_SUPERSIM")
    assert find_binary() == binary
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(parasim.InputError, match="no `supersim` on the PATH"):
        find_binary()


def test_a_study_switches_to_it_and_notices_another_binary(fake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("studies: {small: {systems: ring-2, sizes: 8, algorithms: dissemination}}")

    def point():
        settings = Settings.read(["config.yaml"], {"engine": "supersim", "supersim": "supersim"})
        return Planner().series(settings.study("small"))[0].points[0]

    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    fake(LOGGING)
    first = point()
    row = PointStore().row(first)
    assert (row["engine"], row["finish_mean_s"]) == ("supersim", 2.5)
    fake(LOGGING + "\n")
    assert point().key != first.key
