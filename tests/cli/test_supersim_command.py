"""`parasim supersim`, and the paper's section 4.3 through it."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parasim.report
from parasim.system.supersim.labels import render_settings
from parasim.workloads import stencil

APPLICATION = "/workload/applications/0"
TERMINAL = f"{APPLICATION}/graph_terminal"
STENCIL_RUNS = pd.read_csv(Path(parasim.report.__file__).parent / "paper/reference/supersim_stencil.csv")


def total(outcome):
    (line,) = (line for line in outcome.stdout.splitlines() if line.startswith("Total sim units"))
    return int(line.split()[-1])


def write_settings(label, **application):
    settings = json.loads(render_settings(label))
    if application:
        settings["workload"]["applications"] = [application]
    Path("settings.json").write_text(json.dumps(settings))


def write_stencil_settings(label, iterations=1):
    terminal = {
        "num_iterations": iterations,
        "max_packet_size": 1,
        "collective_size": 1,
        "compute_delay": 10**6,
    }
    write_settings(
        label,
        type="stencil",
        process_placement="linear",
        exchange_messages="halo.csv",
        send_order="random",
        stencil_terminal=terminal | {"exchange_protocol_class": 0, "collective_protocol_class": 0},
    )


def test_the_commands_of_section_4_3_work_unchanged(cli, test_data):
    for folder in ("supersim_configs", "translation_configs"):
        shutil.copytree(test_data / "upstream" / folder, folder, copy_function=shutil.copyfile)
    graph = "graphs/pg_27p_stencil/graph.textproto"
    commands = f"""mkpg_stencil -v 1 -n pg_27p_stencil -- 4 4 4 2 0 1e-6 800 80 8 8 1e-8 {graph}
        graph_translator --input_graph {graph} --output_dir graphs/pg_27p_stencil \
            --translation_config translation_configs/translation_bidir_ring.json
        supersim supersim_configs/pg_stencil.json
        mkss_stencil -v 1 -- 4 4 4 800 80 8 8 graphs/halo_exchange_64.csv
        supersim supersim_configs/ss_stencil.json"""
    outcomes = [cli(*line.split()) for line in commands.splitlines()]
    published = STENCIL_RUNS[STENCIL_RUNS.as_published == 1].groupby("model").total_ps.mean()
    assert total(outcomes[2]) == pytest.approx(published["paragraph"], rel=0.01)
    assert total(outcomes[4]) == pytest.approx(published["native"], rel=0.02)


@pytest.mark.parametrize(("model", "runs"), [("native", 15), ("paragraph", 23)])
def test_stencils_agree_with_supersim(cli, model, runs):
    errors = []
    for row in STENCIL_RUNS[STENCIL_RUNS.model == model].itertuples():
        sizes, changes = (
            (row.face_bytes, row.edge_bytes, row.corner_bytes),
            [f"/simulator/random_seed={row.seed}"],
        )
        if model == "native":
            cli("mkss_stencil", 4, 4, 4, *sizes, row.bytes_per_flit, "halo.csv")
            write_stencil_settings("torus-4x4c4b2", row.iterations)
            ours = total(cli("supersim", "settings.json", *changes))
        else:
            graph = stencil((4, 4, 4), row.iterations, 1e-6, *sizes, 8, 1e-8)
            flits = {f"{TERMINAL}/bytes_per_flit": row.bytes_per_flit}
            result = parasim.simulate(graph, "torus-4x4c4b2", row.allreduce, seed=row.seed, overrides=flits)
            ours = result.finish_s.max() * 1e12
        errors.append(abs(ours / row.total_ps - 1))
    print(f"{model}: median {np.median(errors):.2%}, worst {max(errors):.2%}")
    assert len(errors) == runs
    assert max(errors) <= 0.03


def test_it_reads_the_seed_and_writes_the_logs_that_the_settings_name(cli):
    graphs = parasim.translate(
        parasim.workloads.allreduce(4, 50_000), {"collective": {"all-reduce": {"algorithm": "bidir-ring"}}}
    )
    graphs.write("graphs")
    write_settings("ring-4b2")
    outcome = cli(
        *("supersim", "settings.json", f"{TERMINAL}/graph_file=string=graphs/graph.%d.pb"),
        *(f"{TERMINAL}/log_file=string=logs/%d.csv", "/simulator/info_log/file=string=info.csv.gz"),
        *("/simulator/random_seed=uint=5", "/network/channel_log/file=string=channels.csv"),
    )
    fifth, first = (parasim.simulate(graphs, "ring-4b2", seed=seed).finish_s for seed in (5, 1))
    assert total(outcome) == round(fifth.max() * 1e12) != round(first.max() * 1e12)
    assert f"Total sim units,{total(outcome)}\n" in gzip.decompress(Path("info.csv.gz").read_bytes()).decode()
    assert pd.read_csv("logs/3.csv").finished.max() == pytest.approx(fifth[3], abs=1e-12)
    assert "only SuperSim itself writes /network/channel_log" in outcome.stderr


def test_a_stencil_without_messages_takes_its_compute_delays(cli):
    Path("halo.csv").write_text("0,0\n0,0\n")
    write_stencil_settings("ring-2", iterations=3)
    changes = [
        f"{APPLICATION}/stencil_terminal/{each}" for each in ("collective_size=0", "compute_delay=1001")
    ]
    assert total(cli("supersim", "settings.json", *changes)) == 3 * (1 + 1001)  # a phase begins a unit late


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("/network/dimension_widths=uint=[3]", "halo.csv is for 2 ranks, but the network has 3"),
        (f"{APPLICATION}/type=string=pulse", 'type = "pulse"'),
        (f"{APPLICATION}/send_order=string=any", "unknown send order"),
        (f"{APPLICATION}/exchange_messages=string=none.csv", "none.csv: cannot read it"),
        (f"{APPLICATION}/stencil_terminal/exchange_protocol_class=uint=1", "a list that has class 1"),
        ("/network/router/architecture=string=shared_memory", "architecture"),
    ],
)
def test_unsound_settings_are_refused(cli, override, complaint):
    Path("halo.csv").write_text("0,1\n1,0\n")
    write_stencil_settings("ring-2")
    assert complaint in cli("supersim", "settings.json", override, status=2).stderr


def test_a_further_protocol_class_has_no_more_vcs_than_the_first_may(cli):
    """On a fat tree each VC costs random numbers, so a huge count would keep the stencil drawing for hours."""
    Path("halo.csv").write_text("0,1\n1,0\n")
    write_stencil_settings("ring-2")
    classes = [*json.loads(render_settings("ring-2"))["network"]["protocol_classes"], {"num_vcs": 10**9}]
    outcome = cli("supersim", "settings.json", f"/network/protocol_classes={json.dumps(classes)}", status=2)
    assert "settings.json: /network/protocol_classes/1/num_vcs = 1000000000 must be 64" in outcome.stderr
