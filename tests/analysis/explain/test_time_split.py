import pytest
from explain_cases import ENGINES, explained, random_run

from graphs import graph_of, message, messages_graph
from parasim.graph.builder import Builder


@pytest.mark.parametrize("engine", ENGINES)
def test_the_parts_add_up_to_each_finish_time(engine):
    for seed in range(5):
        split = random_run(seed, engine).split
        parts = [split[name] for name in ("compute_s", "input_s", "transfer_s", "waiting_s")]
        assert sum(parts) == pytest.approx(split["finish_s"], rel=1e-12, abs=0)
        assert min(part.min() for part in parts) >= 0


@pytest.mark.parametrize("engine", ["flit", "flow"])
def test_a_late_sender_is_waited_for_and_computation_hides_a_flight(engine):
    flight_s = explained(messages_graph([(0, 1, 500_000, 0)]), engine=engine).result.finish_s[1]
    build = Builder()
    first = build.instruction("first", "delay", seconds=1e-6)
    there = message(build, 0, 1, 500_000, [first])
    onward = message(build, 1, 2, 500_000, there, tag=1)
    hiding = build.instruction("hiding", "delay", [first], seconds=2e-6)
    split = explained(graph_of(build, [first, *there, *onward, hiding]), engine=engine, cores=2).split
    assert split["compute_s"] == pytest.approx([3e-6] * 3, rel=1e-5)
    assert split["transfer_s"] == pytest.approx([0, flight_s - 2e-6, flight_s], rel=1e-3)
    assert split["waiting_s"] == pytest.approx([0, 0, flight_s - 2e-6], rel=1e-3)
