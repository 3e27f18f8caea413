import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import parasim
from parasim.network.labels import render_settings
from parasim.network.placement import read_placement
from parasim.workloads import collective

SYSTEM = "fattree-4c4t4"


def run(group, engine="flow", seed=1, system=SYSTEM, **overrides):
    graph = collective("all-reduce", [group], 40_000)
    return parasim.simulate(graph, system, "unidir-ring", engine=engine, seed=seed, overrides=overrides)


@pytest.mark.parametrize("engine", ["flit", "flow"])
def test_placing_ranks_is_like_renaming_them(engine):
    positions = [0, 4, 1, 5, 2, 15]
    placed, renamed = (
        run(range(6), engine, placement=positions, send_order="program"),
        run(positions, engine, send_order="program"),
    )
    assert placed.finish_s == pytest.approx(renamed.finish_s[positions], rel=0.01)
    assert placed.link_bytes.sum() == renamed.link_bytes.sum()
    assert placed.finish_s.max() > 1.5 * run(range(6), engine).finish_s.max()


def test_a_random_placement_follows_the_seed_and_uses_the_whole_system():
    drawn = [run(range(4), seed=seed, placement="Random").position for seed in (1, 1, *range(2, 30))]
    assert (drawn[0] == drawn[1]).all()
    assert all(len(set(each)) == 4 for each in drawn)
    assert set(np.concatenate(drawn)) == set(range(16))


@pytest.mark.parametrize(
    "text",
    [
        "3\n0\n7\n",
        "3, 0, 7",
        "[\n 3,\n 0,\n 7\n]",
        "\ufeffMy job\r\n\r\nRank;Position\r\n0;3\r\n2;7\r\n1;0\r\n;\r\n",
        "node\trank\n0\t1\n3\t0\n7\t2 # far away\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "où.csv").write_bytes(text.encode())
    assert read_placement("où.csv", tmp_path) == [3, 0, 7]


def test_a_settings_file_names_its_placement_from_its_own_folder(tmp_path):
    (tmp_path / "hosts").write_text("9 2")
    settings = json.loads(render_settings(SYSTEM)) | {"parasim": {"placement": "hosts"}}
    (tmp_path / "system.json").write_text(json.dumps(settings))
    assert list(run(range(2), system=tmp_path / "system.json").position) == [9, 2]


@pytest.mark.parametrize(
    ("placement", "cause"),
    [
        ([0, 1], "2 positions, but the graph has 3"),
        ([0, 1, 1], "2 ranks at position 1"),
        ([0, 16, 1], "rank 1 at 16"),
        ([0, -1, 2], "position of rank 1"),
        ("randon", "Did you mean 'random'"),
        ("absent.csv", "cannot read it"),
        (3, "expected linear"),
    ],
)
def test_bad_placements(placement, cause):
    with pytest.raises(parasim.InputError, match=cause):
        run(range(3), placement=placement)


def test_an_engine_without_a_network_refuses():
    with pytest.raises(parasim.InputError, match="analytic engine cannot honour /parasim/placement"):
        run(range(3), "analytic", placement="random")


def test_only_input_errors_come_of_garbled_files(tmp_path):
    draw, read = random.Random(1), 0
    for _ in range(300):
        pieces = draw.choices(
            ["0", "1", "2", "-", ".", ",", " ", "\n", "\n", "rank", "#"], k=draw.randrange(9)
        )
        (tmp_path / "p.txt").write_text("".join(pieces))
        with suppress(parasim.InputError):
            read += bool(read_placement(str(tmp_path / "p.txt"), Path()))
    assert 0 < read < 300
