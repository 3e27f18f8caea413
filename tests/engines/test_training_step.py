"""A step's results, and its split, against closed forms."""

import json

import pytest

import parasim
from parasim.workloads.saving import save

RATE = 1e9
SHAPE = {"layers": 8, "hidden": 1024, "heads": 8, "sequence": 1024, "vocabulary": 8, "gated": True}
STATE_BYTES = 2 * SHAPE["hidden"] * SHAPE["sequence"]


def step(ranks, **options):
    return parasim.workloads.train("transformer", ranks, "H100", **SHAPE | options)


def run(graph, rate=RATE, algorithm="unidir-ring", **options):
    cluster = parasim.Cluster(scale_up=rate, scale_up_latency_s=1e-9)
    result = parasim.simulate(graph, cluster, algorithm, **options)
    if result.step_split:
        assert sum(result.step_split.values()) == pytest.approx(result.step_s, rel=1e-9)
    return result


def parts_of(result):
    return {part for part, seconds in result.step_split.items() if seconds} - {"step_compute_s"}


@pytest.mark.parametrize("chunks", [1, 2])
def test_the_bubble_of_a_pipeline_on_a_fast_network(chunks):
    graph = step(4, pipeline_parallel=4, virtual_stages=chunks, microbatches=8, batch=32)
    result = run(graph, 1e14)
    assert parts_of(result) == {"bubble_s", "exposed_pipeline_s"}
    assert result.step_split["bubble_s"] / result.step_s == pytest.approx(3 / (chunks * 8 + 3), rel=0.05)
    assert result.step_split_rank == 0


def test_a_message_on_its_way_is_no_bubble():
    result = run(graph := step(2, pipeline_parallel=2))
    passes_s = 3 * graph.facts.pipeline.last_forward_s
    flight_s = result.step_split["exposed_pipeline_s"]
    assert flight_s == pytest.approx(STATE_BYTES / RATE, rel=0.01)
    assert result.step_split["bubble_s"] == pytest.approx(flight_s + passes_s, rel=0.05)


@pytest.mark.parametrize("steps", [1, 3])
def test_each_axis_gets_its_own_bytes_over_the_rate(steps):
    result = run(step(4, tensor_parallel=2, overlap=False, steps=steps))
    weights = step(2, tensor_parallel=2).facts.memory.weights
    assert parts_of(result) == {"exposed_tensor_s", "exposed_data_s"}
    assert result.step_split["exposed_tensor_s"] == pytest.approx((4 * 8 + 2) * STATE_BYTES / RATE, rel=0.01)
    assert result.step_split["exposed_data_s"] == pytest.approx(weights / RATE, rel=0.01)


def test_experts_and_context_have_parts_of_their_own():
    result = run(step(2, experts=2, top_k=1, expert_parallel=2, overlap=False), algorithm="direct")
    assert result.step_split["exposed_expert_s"] == pytest.approx(4 * 8 * STATE_BYTES / 2 / RATE, rel=0.01)
    result = run(step(2, context_parallel=2, overlap=False))
    in_all_s = 3 * 8 * STATE_BYTES / RATE
    assert in_all_s - result.compute_s[0] < result.step_split["exposed_context_s"] < in_all_s


def test_hidden_communication_is_not_exposed():
    hidden, bare = (run(step(2, zero=1, batch=8, overlap=overlap), 1e11) for overlap in (True, False))
    assert hidden.step_split["exposed_data_s"] < 0.2 * bare.step_split["exposed_data_s"]


def test_throughput_and_utilisation_follow_from_the_step():
    result = run(step(2, global_batch=4, steps=2))
    flops = 3 * 4 * parasim.workloads.model("transformer", **SHAPE, causal=True).forward_flops
    assert result.step_s == result.finish_s.max() / 2
    assert result.tokens_per_s == pytest.approx(4 * 1024 / result.step_s)
    assert result.mfu == pytest.approx(flops / result.step_s / (2 * 989e12), rel=1e-3)
    assert run(parasim.workloads.allreduce(2, 100)).step_s is None


@pytest.mark.parametrize(
    ("name", "stages"), [("a.pb", 1), ("a.textproto", 1), ("a.%d.pb", 1), ("a.%d.pb", 2), ("a.pb", 2)]
)
def test_files_keep_the_facts(tmp_path, name, stages):
    graph = step(2, pipeline_parallel=stages)
    save(graph, tmp_path / name, may_pack=True)
    assert parasim.load(tmp_path / name).facts == graph.facts


def test_damaged_facts_are_refused(tmp_path):
    save(step(2), path := tmp_path / "a.textproto")
    path.write_text(path.read_text().replace("true", "[]", 1))
    with pytest.raises(parasim.InputError, match=r"a\.textproto: the facts of the training step"):
        parasim.load(path)


def test_the_command_tells_of_the_step(tmp_path, cli):
    save(graph := step(2, tensor_parallel=2), path := tmp_path / "a.pb")
    command = ["simulate", str(path), "--system", "dgx-h100"]
    printed, result = (
        json.loads(cli(*command, "--json").stdout),
        parasim.simulate(graph, "dgx-h100"),
    )
    assert (printed["step_s"], printed["step_split"]) == (result.step_s, result.step_split)
    assert printed["memory_bytes"] == graph.facts.memory.total
    assert "Tensor communication" in cli(*command).stdout
