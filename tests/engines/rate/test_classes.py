"""A run of representatives against the run of every rank."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parasim
from parasim import limits
from parasim.engines.rate import form_table
from parasim.engines.rate.classes import run as merging
from parasim.engines.rate.classes.reduced import Reduced
from parasim.graph.individualise import individualise
from parasim.graph.rank_graphs import RankGraphs
from parasim.translation import plan

pytestmark = pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")

EXACT, GUESSED = 1e-9, 0.01
MODEL = {"layers": 4, "hidden": 2048, "heads": 16, "sequence": 2048, "vocabulary": 4096, "causal": True}


def step(ranks, **options):
    return parasim.workloads.train("transformer", ranks=ranks, processor="H100", **MODEL, **options)


def rank_by_rank(graph):
    """The same without its classes."""
    if isinstance(graph, RankGraphs):
        return RankGraphs(graph, graph.__getitem__, facts=graph.facts)
    return RankGraphs(range(graph.ranks), lambda rank: individualise(graph, rank), facts=graph.facts)


@pytest.fixture
def runs(monkeypatch):
    """How many representatives each run has had."""
    counts, run = [], Reduced.run

    def counted(self, *arguments):
        counts.append(self.program.ranks)
        return run(self, *arguments)

    monkeypatch.setattr(Reduced, "run", counted)
    return counts


@pytest.fixture
def guessing(monkeypatch):
    """As if the run were large."""
    monkeypatch.setattr(merging, "FEW_NODES", 0)


def assert_same(found, expected, tolerance):
    assert found.finish_s == pytest.approx(expected.finish_s, rel=tolerance)
    for name in ("bytes_sent", "link_bytes", "position", "input_s"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-9)
    longest = expected.finish_s.max()
    assert found.compute_s == pytest.approx(expected.compute_s, abs=tolerance * longest)
    assert found.step_split == pytest.approx(expected.step_split, abs=tolerance * longest)
    assert [each[:3] for each in found.collectives] == [each[:3] for each in expected.collectives]
    for own, other in zip(found.collectives, expected.collectives, strict=True):
        assert own.executions == pytest.approx(other.executions)
        assert own.total_s == pytest.approx(other.total_s, abs=tolerance * longest)


def draw_case(one_of):
    tensor, context, stages = one_of(2, 1, 4), one_of(1, 1, 2), one_of(2, 1, 3)
    replicas, chunks = one_of(3, 2, 4, 5, 6), one_of(1, 2)
    options = {"tensor_parallel": tensor, "context_parallel": context, "pipeline_parallel": stages}
    options |= {"virtual_stages": chunks, "microbatches": stages * one_of(1, 3), "zero": one_of(1, 0, 2, 3)}
    options |= {"sequence_parallel": tensor > 1 and one_of(True, False), "tied": one_of(True, False)}
    if replicas % 2 == 0 and one_of(False, True):
        options |= {
            "experts": 12,
            "top_k": 2,
            "expert_parallel": one_of(2, replicas),
            "expert_skew": one_of(1, 1.5),
        }
    gpus = one_of(4, 2, 8)
    cluster = parasim.Cluster(
        node=one_of("dgx-h100", "dgx-a100", "mi300x"),
        gpus_per_node=gpus,
        nics_per_node=gpus // one_of(1, 1, 2),
        fabric=one_of("rail", "leaf-spine", "rail-only", "dragonfly"),
        switch_ports=one_of(16, 24),
        oversubscription=one_of(1, 3),
        placement=one_of("linear", "linear", "random-nodes", "random"),
    )
    only_sums = not (options["zero"] or options["sequence_parallel"] or "experts" in options or context > 1)
    algorithm = one_of(
        "nccl algo=tree" if only_sums else None, None, "nccl algo=ring pxn=false", "bidir-ring"
    )
    return step(tensor * context * stages * replicas, **options), cluster, algorithm


@settings(max_examples=6)
@given(st.data())
def test_representatives_give_what_all_ranks_give(data):
    graph, cluster, algorithm = draw_case(lambda *values: data.draw(st.sampled_from(values)))
    expected = parasim.simulate(rank_by_rank(graph), cluster, algorithm)
    assert_same(parasim.simulate(graph, cluster, algorithm), expected, EXACT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "FEW_NODES", 0)
        assert_same(parasim.simulate(graph, cluster, algorithm), expected, GUESSED)


def pipeline(replicas, **options):
    """On nodes of two GPUs, a stage has a node for each replica."""
    options = {"tensor_parallel": 2, "pipeline_parallel": 3, "microbatches": 3, "zero": 1} | options
    return step(6 * replicas, batch=8, **options)


def small_leaves(**options):
    return parasim.Cluster(gpus_per_node=2, nics_per_node=2, switch_ports=8, **options)


def test_one_rank_stands_for_a_stage_that_fills_its_leaves(runs):
    graph = pipeline(4)
    result = parasim.simulate(graph, small_leaves())
    assert runs == [3]
    assert_same(result, parasim.simulate(rank_by_rank(graph), small_leaves()), EXACT)


def test_one_rank_stands_for_all_without_a_pipeline(runs):
    graph = step(16, tensor_parallel=2, zero=3)
    assert_same(
        parasim.simulate(graph, small_leaves()), parasim.simulate(rank_by_rank(graph), small_leaves()), EXACT
    )
    assert runs == [1]


def test_stages_across_leaves_differ_only_in_latency(runs, guessing):
    graph = pipeline(3)
    result, expected = (parasim.simulate(each, small_leaves()) for each in (graph, rank_by_rank(graph)))
    assert runs == [3, 3]  # with the longest and with the shortest
    assert_same(result, expected, merging.TOLERANCE)


@pytest.mark.parametrize(
    ("replicas", "options"), [(3, {"switch_latency_s": 1e-3}), (5, {"oversubscription": 3})]
)
def test_a_guess_that_does_not_hold_is_dropped(runs, guessing, replicas, options):
    graph, cluster = pipeline(replicas), small_leaves(**options)
    result = parasim.simulate(graph, cluster)
    assert runs[-1] > 3
    assert_same(result, parasim.simulate(rank_by_rank(graph), cluster), merging.TOLERANCE)


WITH_EVERY_RANK = [
    ({"routing": "ecmp"}, None),
    ({"routing": "adaptive"}, "link=leaf1,spine0 share=0.05"),
    ({"message_overhead_s": 1e-5}, None),
    ({}, "switch=spine0 share=0.05 from_s=2ms"),
]


@pytest.mark.parametrize(("options", "faults"), WITH_EVERY_RANK[:3])
def test_every_rank_runs_where_none_can_stand_for_another(runs, options, faults):
    graph, cluster = pipeline(3), small_leaves(**options)
    found, expected = (
        parasim.simulate(each, cluster, faults=faults) for each in (graph, rank_by_rank(graph))
    )
    assert_same(found, expected, EXACT)
    assert not runs


def test_adaptive_routing_without_a_choice_has_representatives(runs):
    graph, cluster = pipeline(4), small_leaves(routing="adaptive")
    assert_same(parasim.simulate(graph, cluster), parasim.simulate(rank_by_rank(graph), cluster), EXACT)
    assert runs == [3]


@pytest.mark.parametrize(
    ("options", "faults"), [*WITH_EVERY_RANK[:3], pytest.param(*WITH_EVERY_RANK[3], marks=pytest.mark.slow)]
)
def test_copies_of_a_form_give_what_its_own_routing_gives(options, faults, monkeypatch):
    graph, cluster = pipeline(3, zero=3), small_leaves(**options)
    found, lengths = parasim.simulate(graph, cluster, faults=faults), []

    def add_as_original(filling, piece, ranks, first_nodes):
        filling.activities.append(filling._lowered[piece].activities.stamped(first_nodes, ranks))
        lengths.append(len(ranks))

    monkeypatch.setattr(plan._Filling, "_add_activities", add_as_original)
    assert_same(found, parasim.simulate(graph, cluster, faults=faults), EXACT)
    assert lengths


def test_room_for_weights_does_not_grow_with_the_layers(monkeypatch):
    sizes, room_for_weights = [], form_table._room_for_weights

    def noted(*arguments):
        sizes.append(room_for_weights(*arguments))
        return sizes[-1]

    monkeypatch.setattr(form_table, "_room_for_weights", noted)
    for layers in (4, 16):
        options = MODEL | {"layers": layers, "tensor_parallel": 2, "zero": 3}
        parasim.simulate(
            parasim.workloads.train("transformer", 8, "H100", **options), small_leaves(routing="ecmp")
        )
    assert sizes[0] == sizes[1]


def test_a_log_has_every_rank(tmp_path):
    parasim.simulate(pipeline(2), small_leaves(), log=tmp_path / "log.%d.csv")
    assert len(list(tmp_path.iterdir())) == 12


def test_other_engines_get_the_program_of_a_graph_a_rank():
    graph = pipeline(2, tied=True)
    result, expected = (
        parasim.simulate(each, "singlerouter-12", engine="analytic") for each in (graph, rank_by_rank(graph))
    )
    assert result.finish_s == pytest.approx(expected.finish_s, rel=EXACT)
    assert result.bytes_sent == pytest.approx(expected.bytes_sent, rel=EXACT)


def test_a_step_that_fits_only_as_classes_says_why_it_is_refused(monkeypatch):
    graph = pipeline(8)
    monkeypatch.setattr(limits, "MAX_PROGRAM_NODES", 5000)
    parasim.simulate(graph, small_leaves())
    with pytest.raises(parasim.InputError, match="but not with routing=ecmp"):
        parasim.simulate(graph, small_leaves(routing="ecmp"))
    with pytest.raises(parasim.InputError, match="Too few of the ranks behave alike"):
        parasim.simulate(graph, small_leaves(placement="random"))


@pytest.mark.parametrize("is_guessing", [False, True])
@pytest.mark.parametrize(
    "faults",
    [
        "rank=5 slowdown=1.5",
        "random_ranks=0.2 slowdown=2 from_s=1ms",
        "jitter=0.2",
        "nic_of_rank=3 share=0",
        "link=leaf1,spine0 share=0.05",
        pytest.param("switch=spine0 share=0.05 from_s=2ms", marks=pytest.mark.slow),
        "random_links=0.08 share=0; random_links=0.2 share=0.5; random_nics=0.1 share=0.3",
    ],
)
def test_a_fault_splits_a_class_of_ranks(faults, is_guessing, monkeypatch):
    graph = step(24, tensor_parallel=2, pipeline_parallel=3, microbatches=3, zero=1)
    cluster = "dgx-h100 gpus_per_node=2 switch_ports=8"
    expected = parasim.simulate(rank_by_rank(graph), cluster, faults=faults)
    assert expected.step_s > 1.005 * parasim.simulate(graph, cluster).step_s
    if is_guessing:
        monkeypatch.setattr(merging, "FEW_NODES", 0)
    assert_same(parasim.simulate(graph, cluster, faults=faults), expected, GUESSED if is_guessing else EXACT)
