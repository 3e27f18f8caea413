import pytest

import parasim
from parasim.graph.io import write_graph


@pytest.mark.parametrize(("folder", "overlap"), [("allreduce4", False), ("allreduce4_overlap", True)])
def test_allreduce_is_the_original_generators_graph(test_data, tmp_path, folder, overlap):
    write_graph(parasim.workloads.allreduce(4, "64KiB", loops=2, overlap=overlap), tmp_path / "graph.pb")
    ours = parasim.graph.io.read_graph(tmp_path / "graph.pb")
    assert ours == parasim.graph.io.read_graph(test_data / "reference/graphs" / folder / "graph.textproto")


@pytest.mark.parametrize(
    "arguments",
    [{"ranks": 0}, {"ranks": 2.5}, {"ranks": 10**9}, {"size": -1}, {"size": "1 lb"}, {"delay_s": "x"}],
)
def test_allreduce_refuses_bad_arguments(arguments):
    with pytest.raises(parasim.InputError):
        parasim.workloads.allreduce(**{"ranks": 4, "size": 8} | arguments)


@pytest.mark.parametrize("groups", [[], [0, 1], [[0, 0]], [[]], [["a"]]])
def test_collective_refuses_bad_groups(groups):
    with pytest.raises(parasim.InputError):
        parasim.workloads.collective("all-gather", groups, 8)
