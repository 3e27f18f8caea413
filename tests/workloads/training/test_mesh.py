"""Bytes on each axis, the bubble and the memory, against closed forms."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parasim
from parasim.graph.individualise import individualise
from parasim.graph.ir import Graph
from parasim.graph.pair_sizes import PairSizes
from parasim.graph.summary import summarise
from parasim.workloads import train
from parasim.workloads.processors import Processor
from parasim.workloads.training.generator import Training
from parasim.workloads.training.parallel.pipeline import COMPUTE, Schedule
from parasim.workloads.training.passes import axis_of

L, H, F, S, V, HEADS = 8, 64, 96, 32, 128, 4
SIZES = {"layers": L, "hidden": H, "heads": HEADS, "sequence": S, "vocabulary": V, "causal": True}
LLAMA = SIZES | {"gated": True, "kv_heads": 2, "feed_forward": F}
EXPERTS = LLAMA | {"experts": 8, "top_k": 2}
A = 2 * S * H
SLOW = Processor("slow", tflops=1e-5, memory_gib_per_s=1e6)  # so that messages cost nothing


def tiny(ranks, sizes=LLAMA, processor="H100", **options):
    return train("transformer", ranks, processor, **sizes | options)


def step(ranks, sizes=LLAMA, **options):
    return Training(model="transformer", ranks=ranks, processor="H100", **sizes | options).step()


def simulate(graph):
    return parasim.simulate(graph, "singlerouter", engine="flow")


def executed(subroutine, times=1):
    for each in subroutine.instructions:
        yield each, times * subroutine.count
        for inner in each.subroutines:
            yield from executed(inner, times * subroutine.count)


def sent_by_axis(graph, rank=0):
    own = individualise(graph, rank) if isinstance(graph, Graph) else graph[rank]
    sent = Counter()
    for each, times in executed(own.entry):
        if each.groups:
            share = (1 - 1 / len(each.groups[0])) * (2 if each.opcode == "all-reduce" else 1)
            sent[axis_of(each.name)] += times * (each.bytes_in + share * each.bytes_out)
    return dict(sent)


def block_weights(tensor=1):
    return (3 * H * H + 3 * H * F) / tensor + 2 * H


@pytest.mark.parametrize("overlap", [False, True])
def test_bytes_of_sequence_parallelism(overlap):
    graph = tiny(2, tensor_parallel=2, sequence_parallel=True, tensor_overlap=overlap, batch=3)
    # Ten collectives a block, two for the embedding and three for the head; and the loss's all-reduce.
    expected = 3 * ((10 * L + 5) * A / 2 + 3 * S * 2)
    assert sent_by_axis(graph) == {"tensor": expected}
    assert simulate(graph).bytes_sent == pytest.approx([expected] * 2)


def test_bytes_of_context_parallelism():
    weights = 2 * (L * block_weights() + 2 * V * H + H)
    assert sent_by_axis(tiny(4, context_parallel=4, microbatches=5)) == pytest.approx(
        {"context": 5 * L * 3 * A * 3 / 4, "data": 2 * weights * 3 / 4}  # keys and values are A together
    )


@pytest.mark.parametrize(("zero", "collectives"), [(0, 2), (1, 2), (2, 1 + 5), (3, 3 * 5)])
@pytest.mark.parametrize("overlap", [False, True])
def test_bytes_of_zero(zero, collectives, overlap):
    graph = tiny(4, zero=zero, global_batch=20, overlap=overlap)
    expected = collectives * 2 * (L * block_weights() + 2 * V * H + H) * 3 / 4
    assert sent_by_axis(graph) == pytest.approx({"data": expected})
    assert simulate(graph).bytes_sent == pytest.approx([expected] * 4)


@pytest.mark.parametrize("zero", [0, 1])
def test_bytes_of_experts(zero):
    routed, dense = 2 * A, L * (3 * H * H + 2 * H + 8 * H) + 2 * V * H + H
    experts = L * 8 * 3 * H * F / (4 * 2)
    assert sent_by_axis(
        tiny(16, EXPERTS, expert_parallel=4, expert_tensor_parallel=2, zero=zero)
    ) == pytest.approx(
        {"expert": 4 * L * (routed * 3 / 4 + 2 * routed / 2), "data": 2 * 2 * (dense * 15 / 16 + experts / 2)}
    )


def test_a_skew_loads_the_first_rank_and_holds_up_all():
    even, skewed = (tiny(4, EXPERTS, SLOW, expert_parallel=4, expert_skew=skew) for skew in (1, 1.5))
    dispatch, combine, *_ = (PairSizes.of(each).matrix for each in skewed.entry.walk() if PairSizes.of(each))
    assert dispatch[1] == pytest.approx([2 * A * 1.5 / 4, 0, 2 * A * 2.5 / 12, 2 * A * 2.5 / 12])
    assert (combine == dispatch.T).all()
    longer_s = simulate(skewed).finish_s.max() - simulate(even).finish_s.max()
    assert longer_s == pytest.approx(0.5 * 3 * L * 2 * S * 2 * 3 * H * F / 1e7, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "ways"), [({}, 1), ({"sequence_parallel": True}, 2), ({"scatter_gather": True}, 2)]
)
def test_bytes_of_an_interleaved_pipeline(options, ways):
    graphs = tiny(8, tensor_parallel=2, pipeline_parallel=4, virtual_stages=2, microbatches=20, **options)
    sent = [sent_by_axis(graphs, rank)["pipeline"] for rank in (0, 2, 4, 6)]
    assert sent == [20 * messages * A / ways for messages in (3, 4, 4, 3)]


@pytest.mark.parametrize(
    ("stages", "chunks", "microbatches", "schedule"),
    [(4, 1, 11, "1f1b"), (4, 1, 5, "gpipe"), (4, 2, 4, "1f1b"), (4, 2, 20, "1f1b"), (2, 4, 12, "1f1b")],
)
def test_the_bubble(stages, chunks, microbatches, schedule):
    plan = {"pipeline_parallel": stages, "virtual_stages": chunks, "microbatches": microbatches}
    result = simulate(tiny(stages, processor=SLOW, vocabulary=1, schedule=schedule, **plan))
    idle = 1 - result.compute_s.mean() / result.finish_s.max()
    assert idle == pytest.approx((stages - 1) / (chunks * microbatches + stages - 1), abs=0.001)


@given(stages=st.integers(1, 5), chunks=st.integers(1, 3), rounds=st.integers(1, 7), is_gpipe=st.booleans())
def test_loops_and_peaks_agree_with_the_schedule_written_out(stages, chunks, rounds, is_gpipe):
    chunks = 1 if is_gpipe or stages == 1 else chunks
    schedule = Schedule(stages, chunks, rounds * (stages if chunks > 1 else 1), is_gpipe)
    sizes = [3, 1, 7][:chunks]
    for stage in range(stages):
        ((_, events),) = schedule.written_out(stage)
        assert [event for times, run in schedule.in_loops(stage) for event in run * times] == events
        changes = [
            sizes[each.chunk] * (1 if each.is_forward else -1) for each in events if each.action == COMPUTE
        ]
        assert schedule.most_held(stage, sizes) == max(sum(changes[:end]) for end in range(len(changes)))


@settings(max_examples=10)
@given(data=st.data())
def test_any_plan_runs_and_does_the_models_work(data):
    choices = {
        "tensor_parallel": (1, 2), "context_parallel": (1, 2), "pipeline_parallel": (3, 2, 1), "virtual_stages": (2, 1),
        "expert_parallel": (2, 1), "zero": (1, 0, 2, 3), "overlap": (True, False), "tensor_overlap": (True, False),
        "sequence_parallel": (True, False), "scatter_gather": (True, False), "tied": (True, False),
    }  # fmt: skip
    plan = {name: data.draw(st.sampled_from(values), label=name) for name, values in choices.items()}
    stages = plan["pipeline_parallel"]
    ranks = max(plan["tensor_parallel"] * plan["context_parallel"], 2) * stages
    graph = tiny(ranks, EXPERTS, layers=4, dense_layers=1, shared_experts=1, microbatches=4 * stages, **plan)
    expected = [sum(sent_by_axis(graph, rank).values()) for rank in range(ranks)]
    assert simulate(graph).bytes_sent == pytest.approx(expected)
    of_stages = [graph] if stages == 1 else [each.graph for each in graph.classes]
    assert sum(summarise(each)["flops"] for each in of_stages) * ranks / stages == pytest.approx(
        graph.facts.flops
    )


def test_a_class_says_what_its_ranks_graphs_say():
    plan = {
        "tensor_parallel": 2,
        "pipeline_parallel": 3,
        "virtual_stages": 2,
        "expert_parallel": 2,
        "zero": 1,
    }
    graphs = tiny(24, EXPERTS, microbatches=3, tied=True, **plan)
    assert [rank for each in graphs.classes for rank in each.ranks] == list(graphs)
    for ranks, graph in graphs.classes:
        assert individualise(graph, ranks[5]).entry == graphs[ranks[5]].entry


def test_a_graph_does_not_grow_with_microbatches_or_ranks():
    def instructions(ranks, microbatches):
        graphs = tiny(ranks, pipeline_parallel=2, virtual_stages=2, zero=1, microbatches=microbatches)
        return [sum(1 for _ in each.graph.entry.walk()) for each in graphs.classes]

    assert instructions(4, 10) == instructions(65536, 10**6)


def test_stages_of_unequal_size():
    plan = {"tensor_parallel": 8, "pipeline_parallel": 16, "virtual_stages": 8, "microbatches": 16}
    chunks = Training(model="llama3-405b", ranks=128, **plan).step().chunks
    assert [layer.name for (layer,) in chunks] == [
        "embedding",
        *(f"block{index}" for index in range(126)),
        "head",
    ]


def test_overlap_hides_tensor_parallel_traffic():
    def exposed_s(overlap):
        plan = {"tensor_parallel": 4, "sequence_parallel": True, "tensor_overlap": overlap}
        result = parasim.simulate(train("llama3-70b", 4, "H100", layers=2, **plan), "dgx-h100", engine="flow")
        return result.finish_s.max() - result.compute_s.max()

    assert 0 < exposed_s(True) < 0.3 * exposed_s(False)


@pytest.mark.parametrize("zero", [0, 1, 2, 3])
def test_memory_of_the_models_state(zero):
    parameters, in_use = L * block_weights() + 2 * V * H + H, 2 * 2 * block_weights()
    assert step(8, zero=zero).memory[:3] == pytest.approx(
        (
            in_use if zero == 3 else 2 * parameters,
            4 * parameters / 8 + in_use if zero >= 2 else 4 * parameters,
            12 * parameters / (8 if zero else 1),
        )
    )


@pytest.mark.parametrize(
    ("options", "factor"),
    [  # table 2 of Korthikanti et al., with t = 2
        ({}, 10 + 24 / 2 + 5 * HEADS * S / (H * 2)),
        ({"sequence_parallel": True}, 34 / 2 + 5 * HEADS * S / (H * 2)),
        ({"sequence_parallel": True, "fused_attention": True}, 34 / 2),
    ],
)
@pytest.mark.parametrize(("chunks", "blocks_held"), [(1, L), (2, L * (1 + 3 / (4 * 2)))])
def test_memory_of_activations(options, factor, chunks, blocks_held):
    plan = {
        "tensor_parallel": 2,
        "pipeline_parallel": 4,
        "virtual_stages": chunks,
        "microbatches": 8,
        "batch": 3,
    }
    first_stage = step(8, SIZES | {"fused_attention": False}, **plan, **options).memory_of(0)
    assert first_stage.activations == pytest.approx(blocks_held * S * 3 * H * factor)


@pytest.mark.parametrize(("recompute", "kept"), [("full", 2), ("selective", 34 - 4 - 8)])
def test_recomputation_keeps_less_and_remakes_one_block(recompute, kept):
    plan = {"pipeline_parallel": 2, "microbatches": 5, "schedule": "gpipe", "recompute": recompute}
    assert step(2, SIZES, **plan).memory_of(0).activations == S * H * (5 * L / 2 * kept + 34 - kept)


def test_products_in_fp8_keep_their_inputs_in_one_byte():
    plain, fp8 = (step(1, precision=each).memory.activations for each in ("bf16", "fp8"))
    assert plain - fp8 == L * S * (2 * H + F)


def test_a_routed_token_keeps_its_input_and_the_experts_inner_vectors():
    one, two = (step(1, EXPERTS, top_k=each).memory.activations for each in (1, 2))
    assert two - one == 2 * L * S * (H + 3 * F)


def test_a_plan_that_does_not_fit_is_warned_of():
    with pytest.warns(
        parasim.ParaSimWarning, match=r"weights 141\.1, gradients 282\.2, optimizer 846\.6.* has 80 GB"
    ):
        assert not train("llama3-70b", 1, "H100").facts.fits


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"shards": "all"}, {"zero": 3}),
        ({"microbatches": 3}, {"global_batch": 12}),
        ({"recompute": True}, {"recompute": "full"}),
        ({"element_bytes": 2}, {"precision": "bf16"}),
    ],
)
def test_options_that_say_the_same_give_the_same_graph(old, new):
    graphs = [train("gpt2", 4, layers=2, **options) for options in (old, new, old | new)]
    assert graphs[0] == graphs[1] == graphs[2]


@pytest.mark.parametrize("zero", [1, 2])
def test_whole_weights_leave_the_optimizer_sharded(zero):
    graph = train("gpt2", 4, layers=2, zero=zero, shards=1)
    assert graph == train("gpt2", 4, layers=2, zero=zero)
    assert graph.facts.memory.optimizer == 12 * parasim.workloads.model("gpt2", layers=2).parameters / 4


@pytest.mark.parametrize(
    ("ranks", "options", "cause"),
    [
        (
            10,
            {"tensor_parallel": 2, "context_parallel": 2},
            "= 4 ranks, .* the 10 ranks; 8 or 12 ranks would",
        ),
        (8, {"pipeline_parallel": 3}, "6 or 9 ranks would do, and so would a pipeline_parallel of 2 or 4"),
        (4, {"tensor_parallel": 4}, "the 2 key and value heads of transformer; 2 would"),
        (3, {"context_parallel": 3}, "the 32 tokens of a sequence; 2 or 4 would"),
        (3, {"expert_parallel": 3}, "the 8 experts; 2 or 4 would"),
        (6, {"expert_parallel": 4}, "the 6 ranks of a stage; 3 or 6 would"),
        (8, {"expert_parallel": 4, "expert_tensor_parallel": 4}, "the 2 ranks .* same experts; 2 would"),
        (2, {"expert_parallel": 2, "expert_skew": 3}, "can be 2 at most"),
        (4, {"global_batch": 10}, "4 replicas × batch 1 = 4; 8 or 12 would"),
        (4, {"global_batch": 8, "microbatches": 1}, "microbatches 1 = 4"),
        (4, {"pipeline_parallel": 4, "virtual_stages": 2, "microbatches": 6}, "4 or 8 would"),
        (
            4,
            {"pipeline_parallel": 4, "virtual_stages": 3, "microbatches": 4},
            r"\(12\) is more than the 8 blocks",
        ),
        (5000, {"layers": 5000, "pipeline_parallel": 5000, "microbatches": 5000}, "limit"),
        (4, {"zero": 1, "shards": 2}, "disagree"),
        (4, {"zero": 3, "shards": 1}, "disagree"),
        (4, {"precision": "fp8", "element_bytes": 1}, "disagree"),
        (4, {"experts": None}, "top_k needs experts"),
    ],
)
def test_a_plan_that_cannot_be(ranks, options, cause):
    with pytest.raises(parasim.InputError, match=cause):
        tiny(ranks, EXPERTS, **options)


@pytest.mark.parametrize(
    ("words", "value"),
    [("--recompute", True), ("--no-recompute", False), ("--recompute selective", "selective")],
)
def test_recompute_is_a_switch_or_has_a_value(cli, words, value):
    cli("generate", "train", *words.split(), "gpt2", "step.pb", "--ranks", 1, "--layers", 1)
    assert parasim.load("step.pb") == train("gpt2", 1, layers=1, recompute=value)
