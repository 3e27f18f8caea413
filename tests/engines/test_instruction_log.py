import csv

import numpy as np
import pytest

import parasim
from parasim.workloads import allreduce, collective


def read_log(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def times(rows):
    return np.array([list(row.values())[3:] for row in rows], float)


def test_the_flit_engine_logs_what_supersim_does(test_data, tmp_path):
    recorded = test_data / "reference/supersim/logs"
    parasim.simulate(
        parasim.load(recorded / "graph.%d.pb"), recorded / "settings.json", log=tmp_path / "log.%d.csv"
    )
    for rank in range(4):
        ours, theirs = (read_log(folder / f"log.{rank}.csv") for folder in (tmp_path, recorded))
        assert [list(row.items())[:3] for row in ours] == [list(row.items())[:3] for row in theirs]
        assert times(ours) == pytest.approx(times(theirs), abs=5e-9)


@pytest.mark.parametrize("engine", ["flit", "analytic"])
def test_a_collective_logs_its_steps_and_a_loop_sums_its_iterations(tmp_path, engine):
    graph = allreduce(3, 3000, delay_s=1e-6, reduction_s=3e-7, loops=2)
    result = parasim.simulate(graph, "singlerouter-3", "unidir-ring", engine=engine, log=tmp_path / "all.csv")
    rows = [row for row in read_log(tmp_path / "all.csv") if row["processor_id"] == "1"]
    swap = ["allreduce_send_to_2", "allreduce_recv_from_0"]
    steps = [*swap, "allreduce_reduction"] * 2 + swap * 2
    iteration = ["compute_payload", *steps, "allreduce", "body_root", "conditional"]
    assert [row["instruction_name"] for row in rows] == [*iteration * 2, "allreduce_loop", "root"]
    leaves = [row for row in rows if row["opcode"] not in ("all-reduce", "while")]
    finish = result.finish_s[1]
    assert times(rows)[-2] == pytest.approx([0, 0, finish, times(leaves)[:, 3].sum(), finish], abs=2e-11)
    assert times(rows)[3, 3] == pytest.approx(1e-7, abs=2e-12)


def test_names_stay_text_and_an_outsider_logs_a_null(tmp_path):
    graph = collective("all-gather", [[0, 2]], 64)
    graph.entry.instructions[0].name = '=1+1, "é"'
    parasim.simulate(graph, "singlerouter-3", log=tmp_path / "new" / "%d.csv")
    (row,) = read_log(tmp_path / "new" / "1.csv")
    assert (row["instruction_name"], row["opcode"]) == ('\'=1+1, "é"', "null")
