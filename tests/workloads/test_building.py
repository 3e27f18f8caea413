import pytest

import parasim
from parasim import GraphBuilder, InputError


def finish_s(graph, system="ring-4"):
    return parasim.simulate(graph, system, "unidir-ring", engine="flow").finish_s.tolist()


def test_it_writes_what_the_generator_does(tmp_path):
    build = GraphBuilder(4)
    build.collective("all-reduce", "10kB", reduction_s="1us", after=build.compute("2us"))
    expected = finish_s(parasim.workloads.allreduce(4, "10kB", delay_s="2us", reduction_s="1us", loops=3))
    assert finish_s(build.graph(loops=3)) == pytest.approx(expected)
    parasim.save(build.graph(loops=3), tmp_path / "g.pb")
    assert finish_s(parasim.load(tmp_path / "g.pb")) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
def test_only_a_target_waits_for_a_message_and_silent_ranks_still_compute():
    build = GraphBuilder(4)
    build.compute("5us", after=build.send([(0, 1)], "1MB"))
    arrival_s = finish_s(parasim.workloads.transfers([(0, 1, "1MB")]))[1]
    assert finish_s(build.graph()) == pytest.approx([5e-6, arrival_s + 5e-6, 5e-6, 5e-6], rel=0.01)


def test_a_second_core_lets_communication_overlap():
    build = GraphBuilder(4)
    build.compute("1ms")
    build.collective("all-reduce", "1MB")
    assert max(finish_s(build.graph(cores=2))) == pytest.approx(1e-3)
    assert max(finish_s(build.graph())) > 1.01e-3


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda build: build.compute(1, after=GraphBuilder(4).compute(1)), "`after` takes"),
        (lambda build: build.compute(1, after="compute"), "`after` takes"),
        (lambda build: build.compute(-1), "time_s"),
        (lambda build: build.collective("alreduce", 1), "Did you mean 'all-reduce'"),
        (lambda build: build.collective("barrier", groups=[[0, 4]]), "no rank 4 among 4"),
        (lambda build: build.send((0, 1), 8), "pairs: "),
        (lambda build: build.send([(0, 1), (0, 2)], 8), "rank 0 is listed 2 times"),
        (lambda build: build.send([(0, 1), (2, 1)], 8), "rank 1 is listed 2 times"),
        (lambda build: build.graph(loops=0), "loops"),
    ],
)
def test_mistakes_are_named(write, message):
    build = GraphBuilder(4)
    build.compute(1)
    with pytest.raises(InputError, match=message):
        write(build)
        build.graph()
