import json

import numpy as np
import pytest

import parasim
from parasim.system.placement import read_placement
from parasim.system.supersim.labels import render_settings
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
        "[ 3  0\n  7]",
        "Positions\n3.000000e+00 0.000000e+00 7.000000e+00\n",
        "Ranks of my job\n0: 3\n1: 0\n2: 7\n",
        "Exported: 2024\nNote,Node ID,MPI rank\nfar,7,2\n,3,0\nnear,0,1\n",
        ",position\n0,3\n1,0\n2,7\n",
        "# node rank\n3 0\n0 1\n7 2\n",
        "# Node ID, MPI rank\n3,0\n0,1\n7,2\n",
        "# rank node\n# one node per rank\n0 3\n1 0\n2 7\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "où.csv").write_bytes(text.encode())
    assert read_placement("où.csv", tmp_path) == [3, 0, 7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("position\nn/a\n0\n7", "line 2: .* not 'n/a'"),
        ('position\n3\n""\n7', "line 3: column 1 is empty"),
        ("3\n#REF!\n7", "line 2: .* not '#REF!'"),
        ("NaN\n0\n7", "line 1: .* put # before it"),
        ("about 3\n0\n7", "line 1"),
        ("3,,7", "column 2 is empty"),
        ('3,"1,200",7', "not '1,200'"),
        ("3\n1.000\n7", "not '1.000'"),
        ("3\n1,200\n7", "line 2 has 2 values"),
        ("rank,position\n0,\n1,\n", "line 2: column 2 is empty"),
        ("rank\n0\n1\n", "needs a column `position`"),
        ("position,rank\n-,-\n1,0\n2,1\n0,2", "line 2"),
        ("slot,worker\n1,0\n2,1\n0,2", "header `rank,position`"),
        ("Job ranks\n0 1\n1 2\n2 0", "needs a column `position`"),
        ("[[0, 3], [1, 2]]", "line 1"),
    ],
)
def test_a_doubtful_file_never_shifts_or_swaps_the_ranks(tmp_path, text, cause):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(parasim.InputError, match=cause):
        read_placement("p.csv", tmp_path)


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
