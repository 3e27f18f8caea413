import pytest

import parasim
from parasim.graph.transform import enforce_post_order, extend_data_parallel
from parasim.workloads import allreduce, collective


def test_post_order_is_enforced_as_the_original_does(test_data):
    graph = allreduce(4, 65536, loops=2, overlap=True)
    expected = parasim.load(test_data / "reference/graphs/allreduce4_overlap/postorder.textproto")
    assert enforce_post_order(graph) == expected
    assert graph == allreduce(4, 65536, loops=2, overlap=True)


def test_extension_gives_the_graph_generated_for_that_many_ranks():
    graph = allreduce(4, 1000)
    assert extend_data_parallel(graph, 6) == allreduce(6, 1000)
    assert graph.ranks == 4


@pytest.mark.parametrize(("groups", "message"), [([[0, 1], [2, 3]], "has 2 groups"), ([[0, 2]], "no rank 1")])
def test_only_data_parallel_graphs_extend(groups, message):
    with pytest.raises(parasim.InputError, match=message):
        extend_data_parallel(collective("all-reduce", groups, 8), 8)
