"""`blast` in `parasim supersim`, against SuperSim's own runs and closed forms."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parasim
from parasim.system.supersim.labels import render_settings

APPLICATION = "/workload/applications/0"
TERMINAL = f"{APPLICATION}/blast_terminal"
LATENCY, RATE = "mean_packet_latency_ticks", "delivered_rate"
SYSTEMS = sorted(path.stem for path in Path(__file__).parents[1].glob("reference/load_latency/*.json"))


def blast(rate, pattern="bit_complement", flits=1, **terminal):
    own = {
        "request_protocol_class": 0,
        "request_injection_rate": rate,
        "enable_responses": False,
        "warmup_interval": 100,
        "warmup_window": 5,
        "warmup_attempts": 10,
        "num_transactions": 50,
        "max_packet_size": 4,
        "transaction_size": 1,
        "traffic_pattern": pattern if isinstance(pattern, dict) else {"type": pattern},
        "message_size_distribution": {"type": "single", "message_size": flits},
    }
    rules = {"warmup_threshold": 0.9, "kill_on_saturation": False, "log_during_saturation": False}
    rules |= {"max_saturation_cycles": 500, "rate_log": {"file": None}}
    return {"type": "blast", **rules, "blast_terminal": own | terminal}


def write_settings(*applications, label="singlerouter-4"):
    """With the label's timing, in which a cycle is 1,000 units. None stands for the label's graph."""
    settings = json.loads(render_settings(label))
    settings["simulator"] |= {f"{part}_cycle_time": 1000 for part in ("channel", "router", "terminal")}
    (graph,) = settings["workload"]["applications"]
    graph["graph_terminal"] |= {"max_packet_size": 4, "graph_file": "graphs/graph.%d.pb"}
    settings["workload"]["applications"] = [each or graph for each in applications]
    Path("settings.json").write_text(json.dumps(settings))


@pytest.fixture
def run(cli):
    return lambda *words, file="settings.json": json.loads(cli("supersim", file, *words, "--json").stdout)


@pytest.mark.parametrize("system", SYSTEMS)
def test_latency_and_rate_agree_with_supersim(run, reference, system):
    """At the second load and in overload. scripts/checks/load_latency.py takes all loads and seeds."""
    table = pd.read_csv(reference / "load_latency.csv").query("system == @system")
    _, (_, steady), *_, (_, overloaded) = table.groupby("load")
    wanders = len(overloaded) > 2  # the Valiant systems do in overload, and so have more seeds
    below, *beyond = (
        run(*override.split(), "--window=2000:7000", file=reference / f"load_latency/{system}.json")
        for override in (steady.override.iloc[0], *overloaded.override.iloc[: None if wanders else 1])
    )
    assert below[LATENCY] == pytest.approx(steady[LATENCY].mean(), rel=0.02)
    assert below[RATE] == pytest.approx(steady[RATE].mean(), rel=0.015)
    assert np.mean([each[RATE] for each in beyond]) == pytest.approx(
        overloaded[RATE].mean(), rel=0.05, abs=np.ptp(overloaded[RATE])
    )


@pytest.mark.parametrize(("flits", "cycles"), [(1, 78), (4, 84)])
def test_a_packet_that_meets_no_other_takes_the_time_of_an_idle_network(run, flits, cycles):
    """From the edge after its creation: 3 + 74 cycles, and P - 1 more on each of its two links."""
    write_settings(blast(0.05, flits=flits))
    assert run()[LATENCY] == 1000 * cycles


def test_the_logs_hold_what_is_reported(run):
    sizes = {"type": "random", "min_message_size": 1, "max_message_size": 9, "dependent_min_message_size": 2}
    answers = {"enable_responses": True, "request_processing_latency": 7, "response_protocol_class": 0}
    uniform = {"type": "uniform_random", "send_to_self": False}
    sizes["dependent_max_message_size"] = 2
    write_settings(blast(0.3, uniform, message_size_distribution=sizes, num_transactions=500, **answers))
    ours = run("/workload/message_log/file=string=log.gz", f"{APPLICATION}/rate_log/file=string=rates.csv")

    lines = [
        line.strip().split(",") for line in gzip.decompress(Path("log.gz").read_bytes()).decode().split("\n")
    ]
    tails = [lines[index - 1] for index, line in enumerate(lines) if line == ["-P"]]
    assert len(tails) == ours["packets"]
    assert np.mean([int(arrived) - int(sent) for *_, sent, arrived in tails]) == pytest.approx(ours[LATENCY])
    messages = np.array([line[2:4] for line in lines if line[0] == "+M"], int)
    requests, responses = messages[::2], messages[1::2]
    assert (requests == responses[:, ::-1]).all()
    assert (requests[:, 0] != requests[:, 1]).all()
    assert np.bincount(requests[:, 0]).min() >= 500
    rates = pd.read_csv("rates.csv")
    assert rates.delivered.mean() == pytest.approx(ours[RATE], abs=1e-6)
    assert ours[RATE] == pytest.approx(0.3 * (1 + 2 / 5), rel=0.02)  # 2 flits answer a mean of 5


@pytest.mark.parametrize("logs", [False, True])
def test_a_hot_spot_is_judged_saturated(run, logs):
    Path("matrix.csv").write_text("1,0,0,0\n" * 4)
    write_settings(blast(0.9, {"type": "matrix", "file": "matrix.csv"}, num_transactions=10**6))

    ours = run(f"{APPLICATION}/log_during_saturation={json.dumps(logs)}")
    assert ours["saturated"]
    assert ours[RATE] == pytest.approx(1 / 4, rel=0.01)
    assert bool(ours[LATENCY]) == logs


def test_a_verdict_against_the_rates_is_doubted(cli):
    write_settings(blast(0.3, {"type": "uniform_random", "send_to_self": False}, warmup_attempts=1))
    assert (
        "saturated, though it kept up"
        in cli("supersim", "settings.json", f"{APPLICATION}/warmup_threshold=1").stdout
    )
    assert "saturated" not in cli("supersim", "settings.json", "--window=500:3000").stdout


def test_overrides_can_turn_responses_on(run):
    write_settings(blast(0.2, num_transactions=2000))
    keys = ("enable_responses=true", "response_protocol_class=0", "request_processing_latency=5")
    sizes = "message_size_distribution/dependent_message_size=2"
    assert run(*(f"{TERMINAL}/{each}" for each in (*keys, sizes)))[RATE] == pytest.approx(0.6, rel=0.02)


def test_each_application_has_its_own_rates(run):
    Path("factors.csv").write_text("1\n0\n0.5\n0\n")
    write_settings(blast(0.2, num_transactions=2000), blast(0.4, relative_injection="factors.csv"))
    ours = run()
    assert [each[RATE] for each in ours["applications"]] == pytest.approx([0.2, 0.15], rel=0.01)
    assert ours[RATE] == pytest.approx(0.35, rel=0.01)


def test_a_graph_gets_what_the_background_leaves_of_a_link(run):
    """Its last flit queues behind all that the background has sent to the same rank meanwhile."""
    flits = 20_000
    parasim.translate(parasim.workloads.transfers([(0, 1, 128 * flits, 0)], 4), {}).write("graphs")
    Path("matrix.csv").write_text("0,1,0,0\n" * 4)
    Path("factors.csv").write_text("0\n0\n1\n0\n")
    write_settings(None)
    alone = run()["total_sim_units"]
    background = blast(0.25, {"type": "matrix", "file": "matrix.csv"}, 4, relative_injection="factors.csv")
    write_settings(background, None)
    assert alone == pytest.approx(1000 * flits, rel=0.01)
    assert run("/network/protocol_classes/0/num_vcs=1")["graph_units"] == pytest.approx(
        1000 * flits * 1.25, rel=0.01
    )


def test_all_that_is_not_modelled_is_refused_at_once(cli):
    write_settings(blast(0.1, "scan"), {"type": "pulse"}, {"type": "stream"})
    message = cli("supersim", "settings.json", "/network/interface/type=string=other", status=2).stderr
    for setting in ('1/type = "pulse"', '2/type = "stream"', 'pattern/type = "scan"', "/interface/type"):
        assert setting in message


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (f"{TERMINAL}/request_injection_rate=1.5", "request_injection_rate = 1.5 must be from 0 to 1"),
        (f"{TERMINAL}/request_injection_rate=0", "some terminal must send"),
        (f"{TERMINAL}/relative_injection=string=factors.csv", "factors.csv: line 3: expected one number"),
        (f"{TERMINAL}/transaction_size=8000000", "more than"),
        ("/network/concentration=3", "bit_complement needs a power of two"),
        ("--window=5:5", "a cycle and a later one"),
        ("--engine=flow", "Use `engine: flit`"),
    ],
)
def test_unsound_settings_are_refused(cli, words, complaint):
    Path("factors.csv").write_text("1\n1\nhalf\n1\n")
    write_settings(blast(0.1, relative_injection=None, multi_destination_transactions=True))
    assert complaint in cli("supersim", "settings.json", *words.split(), status=2).stderr
