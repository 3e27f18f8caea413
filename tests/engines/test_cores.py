import pytest

import parasim
from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph
from parasim.system.supersim.labels import render_settings
from parasim.workloads import allreduce

SYSTEM = "singlerouter-4"
DELAY_S = 1e-4  # far longer than the all-reduce


@pytest.fixture
def overlapping():
    graph = allreduce(4, 1000, DELAY_S, overlap=True)
    graph.cores = 2
    return graph


def is_hidden(graph, system=SYSTEM, **settings):
    return parasim.simulate(graph, system, **settings).finish_s.max() == pytest.approx(DELAY_S)


def test_a_label_follows_the_graph(overlapping):
    assert is_hidden(overlapping)
    assert not is_hidden(allreduce(4, 1000, DELAY_S, overlap=True))


@pytest.mark.parametrize("extension", [".pb", ".textproto"])
def test_the_cores_survive_files_and_translation(overlapping, tmp_path, extension):
    write_graph(overlapping, tmp_path / f"whole{extension}")
    config = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
    parasim.translate(parasim.load(tmp_path / f"whole{extension}"), config).write(tmp_path, extension)
    assert is_hidden(parasim.load(tmp_path / f"graph.%d{extension}"))


def test_fewer_cores_by_file_or_override_hold_with_a_warning(overlapping, tmp_path):
    (tmp_path / "system.json").write_text(render_settings(SYSTEM))
    for settings in ({"system": tmp_path / "system.json"}, {"overrides": {"cores": 1}}):
        with pytest.warns(parasim.ParaSimWarning, match="override cores=2"):
            assert not is_hidden(overlapping, **settings)
    with pytest.warns(parasim.ParaSimWarning, match="analytic engine has one"):
        parasim.simulate(overlapping, SYSTEM, engine="analytic")


@pytest.mark.parametrize(("engine", "cores", "stall_s"), [("flit", 1, 5), ("analytic", 1, 5), ("flit", 2, 3)])
def test_input_is_a_stall_only_while_nothing_computes(engine, cores, stall_s):
    build = Builder()
    work = [build.instruction("read", "infeed", seconds=5.0), build.instruction("work", "delay", seconds=2.0)]
    graph = Graph("g", build.subroutine("main", work))
    result = parasim.simulate(graph, SYSTEM, engine=engine, overrides={"cores": cores})
    assert (result.compute_s[0], result.input_s[0], result.finish_s[0]) == (2, stall_s, 2 + stall_s)
