import pytest

import parasim
from parasim.graph.summary import summarise
from parasim.graph.validate import validate
from parasim.workloads import model, train
from parasim.workloads.processors import Processor
from parasim.workloads.training.actions import Beside, Compute
from parasim.workloads.training.fusion import Gradient, batches, in_cycles

L, H, S, V = 4, 64, 32, 128
TINY = model("transformer", layers=L, hidden=H, heads=4, sequence=S, vocabulary=V)
SLOW = Processor(
    "slow", tflops=1e-5, memory_gib_per_s=1e6, link_gbit_per_s=1
)  # so that messages cost nothing


def simulate(graph, **settings):
    return parasim.simulate(graph, "singlerouter", engine="flow", **settings)


def ring_bytes(size, ranks):
    """What each rank sends in an all-gather or a reduce-scatter, and half of that in an all-reduce."""
    return size * (ranks - 1) / ranks


@pytest.mark.parametrize("threshold", [0, "4MiB", "128MiB"])
@pytest.mark.parametrize("overlap", [True, False])
def test_data_parallel_bytes(threshold, overlap):
    graph = train(
        "resnet50", 4, element_bytes=4, microbatches=3, steps=2, fusion_threshold=threshold, overlap=overlap
    )
    assert simulate(graph).bytes_sent == pytest.approx([2 * 2 * ring_bytes(4 * 25_557_032, 4)] * 4)


def test_tensor_parallel_bytes():
    # Four all-reduces a block, one each for the embedding and the head, and three numbers a token for the loss.
    elements = (4 * L + 2) * S * H + 3 * S
    sent = simulate(train(TINY, 4, tensor_parallel=4, batch=5, microbatches=3)).bytes_sent
    assert sent == pytest.approx([15 * 2 * ring_bytes(2 * elements, 4)] * 4)


def test_pipeline_bytes():
    boundary, tied = 6 * 2 * 5 * S * H, 2 * ring_bytes(2 * V * H, 2)
    sent = simulate(train(TINY, 4, pipeline_parallel=4, batch=5, microbatches=6)).bytes_sent
    assert sent == pytest.approx([boundary + tied, 2 * boundary, 2 * boundary, boundary + tied])


@pytest.mark.parametrize(("shards", "each", "copies"), [("all", 8, 1), (4, 4, 2)])
def test_sharded_bytes(shards, each, copies):
    size = 2 * TINY.parameters
    sent = simulate(train(TINY, 8, shards=shards, microbatches=3)).bytes_sent
    assert sent == pytest.approx([3 * 3 * ring_bytes(size, each) + 2 * ring_bytes(size / each, copies)] * 8)


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("schedule", ["1f1b", "gpipe"])
def test_all_kinds_together(shards, schedule):
    graphs = train(
        TINY,
        24,
        tensor_parallel=2,
        pipeline_parallel=3,
        shards=shards,
        microbatches=5,
        schedule=schedule,
        steps=2,
    )
    for graph in graphs.values():
        validate(graph)
    # The middle stage has one block. Its norms and its output biases are not split.
    weights = 2 * ((12 * H * H + 7 * H) / 2 + 6 * H)
    activations = 5 * (4 * 2 * ring_bytes(2 * S * H, 2) + 2 * 2 * S * H)
    gradients = 5 * 3 * ring_bytes(weights, shards) + 2 * ring_bytes(weights / shards, 4 // shards)
    assert simulate(graphs).bytes_sent[8:16] == pytest.approx([2 * (activations + gradients)] * 8)


@pytest.mark.parametrize(("stages", "microbatches"), [(4, 1), (4, 3), (4, 16), (2, 5)])
@pytest.mark.parametrize("schedule", ["1f1b", "gpipe"])
def test_a_pipeline_idles_as_its_formula_says(stages, microbatches, schedule):
    even = model("transformer", layers=L, hidden=H, heads=4, sequence=S, vocabulary=1)
    result = simulate(
        train(even, stages, SLOW, pipeline_parallel=stages, microbatches=microbatches, schedule=schedule)
    )
    idle = 1 - result.compute_s.mean() / result.finish_s.max()
    assert idle == pytest.approx(
        (stages - 1) / (microbatches + stages - 1), abs=0.001
    )  # the head is a 0.1% extra


@pytest.mark.parametrize("options", [{"fusion_cycle_s": 0}, {"shards": "all"}])
def test_communication_hides_behind_computation_with_no_setting(options):
    def exposed_s(overlap, **settings):
        graph = train("resnet50", 4, batch=64, overlap=overlap, **options)
        return simulate(graph, **settings).finish_s.max() - computation_s

    computation_s = summarise(train("resnet50", 4, batch=64, overlap=False, fusion_threshold=0, **options))[
        "compute_s"
    ]
    assert 0 < exposed_s(True) < 0.1 * exposed_s(False)
    assert exposed_s(True, overrides={"cores": 16}) == pytest.approx(exposed_s(True), rel=0.05)


def test_batches_fill_up_to_the_threshold():
    ready = [Gradient("layer", size) for size in (3, 4, 3, 1, 25, 2, 9)]
    assert [[each.bytes for each in batch] for batch in batches(ready, 10)] == [
        [3, 4, 3],
        [1],
        [25],
        [2],
        [9],
    ]
    assert len(batches(ready, 0)) == len(ready)


@pytest.mark.parametrize(
    ("cycle_s", "starts"),
    [(0, {1: "a", 2: "b", 7: "c", 9: "d"}), (4, {4: "ab", 8: "c", 12: "d"}), (20, {20: "abcd"})],
)
def test_gradients_leave_with_the_next_cycle(cycle_s, starts):
    events = []
    for name, seconds in zip("abcd", (1, 1, 5, 2), strict=True):
        events += [Compute(name, name, seconds), Gradient(name, 1)]
    now, found = 0, {}
    for action in in_cycles(events, cycle_s, lambda ready: ["".join(each.layer for each in ready)]):
        if isinstance(action, Beside):
            *wait, names = action.actions
            found[now + sum(each.seconds for each in wait)] = names
        else:
            now += action.seconds
    assert (found, now) == (starts, 9)


def test_the_command_writes_one_graph_or_one_a_rank(cli):
    cli(
        "generate",
        "train",
        "gpt2",
        "whole.pb",
        "--ranks",
        4,
        "--shards",
        "all",
        "--no-overlap",
        "--layers",
        2,
    )
    assert parasim.load("whole.pb") == train("gpt2", 4, shards=4, overlap=False, layers=2)
    piped = ("--ranks", 4, "--pipeline-parallel", 2, "--processor", "v100")
    assert "needs %d" in cli("generate", "train", "resnet50", "one.pb", *piped, status=2).stderr
    cli("generate", "train", "resnet50", "rank.%d.pb", *piped)
    assert parasim.load("rank.%d.pb") == train("resnet50", 4, "V100", pipeline_parallel=2)
