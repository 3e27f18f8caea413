"""A run of representatives against the run of every rank."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parasim
from parasim.engines.rate.classes import run as merging
from parasim.engines.rate.classes.reduced import Reduced
from parasim.graph.individualise import individualise
from parasim.graph.rank_graphs import RankGraphs

pytestmark = pytest.mark.filterwarnings("ignore::parasim.errors.ParaSimWarning")

MODEL = {"layers": 4, "hidden": 2048, "heads": 16, "sequence": 2048, "vocabulary": 4096, "causal": True}


def step(ranks, **options):
    return parasim.workloads.train("transformer", ranks=ranks, processor="H100", **MODEL, **options)


def rank_by_rank(graph):
    """The same without its classes."""
    if isinstance(graph, RankGraphs):
        return RankGraphs(graph, graph.__getitem__)
    return RankGraphs(range(graph.ranks), lambda rank: individualise(graph, rank))


@pytest.fixture
def runs(monkeypatch):
    """The representatives of each run. Even small runs take the guesses."""
    counts, run = [], Reduced.run

    def counted(self, *arguments):
        counts.append(self.program.ranks)
        return run(self, *arguments)

    monkeypatch.setattr(Reduced, "run", counted)
    monkeypatch.setattr(merging, "FEW_NODES", 0)
    return counts


def assert_same(found, expected, tolerance):
    assert found.finish_s == pytest.approx(expected.finish_s, rel=tolerance)
    for name in ("bytes_sent", "link_bytes", "position", "input_s"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-9)
    longest = expected.finish_s.max()
    assert found.compute_s == pytest.approx(expected.compute_s, abs=tolerance * longest)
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


@settings(max_examples=8)
@given(st.data())
def test_representatives_give_what_all_ranks_give(runs, data):
    graph, cluster, algorithm = draw_case(lambda *values: data.draw(st.sampled_from(values)))
    expected = parasim.simulate(rank_by_rank(graph), cluster, algorithm)
    assert_same(parasim.simulate(graph, cluster, algorithm), expected, merging.TOLERANCE)
