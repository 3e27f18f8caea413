"""What a notebook shows."""

from xml.etree import ElementTree

import pytest

import parasim

NAME = "<script>alert(1)</script> & $x$"


def text_of(thing):
    """The HTML must be well-formed, and of the few tags that we write."""
    html = thing._repr_html_()
    root = ElementTree.fromstring(html)
    assert {each.tag for each in root.iter()} <= {
        "div",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert len(html) < 30_000
    return " ".join(root.itertext())


def test_a_users_names_stay_text():
    build = parasim.GraphBuilder(2, name=NAME)
    build.collective("all-reduce", "1MB", name=NAME)
    graph = build.graph()
    jobs = parasim.workloads.together([graph, graph], names=[NAME, "other"])
    for thing in (graph, jobs, parasim.simulate(graph, "dgx-h100"), parasim.explain(graph, "dgx-h100")):
        assert NAME in text_of(thing)


def test_a_result_shows_its_time_and_gives_a_row_for_each_rank():
    build = parasim.GraphBuilder(3)
    build.compute("7us")
    result = parasim.simulate(build.graph(), "ring-3", engine="analytic")
    assert "finish 7 µs" in text_of(result)
    assert result.by_rank()["rank"].tolist() == [0, 1, 2]
    assert result.by_rank()["compute_s"].tolist() == pytest.approx([7e-6] * 3)


def test_systems_show_their_sizes():
    assert "65,536 GPUs" in text_of(parasim.Cluster(nodes=8192))
    assert "as many as the workload needs" in text_of(parasim.Cluster())
    assert "members 16 servers 2" in text_of(parasim.view_system("dgx-h100 nodes=2"))
    assert "router 4" in text_of(parasim.explain(parasim.workloads.allreduce(4, 8), "ring-4").system)


def test_a_large_graph_is_short_and_makes_the_graph_of_only_one_rank():
    assert "1 × 65536" in text_of(parasim.workloads.allreduce(65536, 8))
    build = parasim.GraphBuilder(65536, name="x" * 10**6)
    build.send([(0, 1)], 8)
    graphs, made = build.graph(), []
    graph_of = graphs._graph_of
    graphs._graph_of = lambda rank: made.append(rank) or graph_of(rank)
    assert "65,536 (what follows is of rank 0)" in text_of(graphs)
    assert made == [0]
