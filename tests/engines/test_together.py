"""Several jobs on one network, against closed forms and against each job run by itself."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from chakra_nodes import all_reduce, work

import parasim
from parasim import InputError, ParaSimWarning, simulate
from parasim.translation import plan
from parasim.workloads import allreduce, collective, together, train, transfers
from parasim.workloads.importers.chakra.records import Trace, write_trace
from parasim.workloads.saving import save

EMBEDDED = ["flit", "flow", "rate"]
SIZE = 2_000_000
ONE = transfers([(0, 1, SIZE, 0)])
ACROSS = [[0, 2], [1, 3]]  # both over the link between the two switches
TINY = {"layers": 4, "hidden": 256, "heads": 4, "sequence": 256, "vocabulary": 256, "processor": "H100"}


def dumbbell():
    edges = [("rank0", "a"), ("rank1", "a"), ("a", "b"), ("b", "rank2"), ("b", "rank3")]
    return nx.Graph(edges)


def slowdowns(graph, engine="rate"):
    return [job.slowdown for job in simulate(graph, dumbbell(), engine=engine).jobs]


@pytest.mark.parametrize("engine", EMBEDDED)
def test_jobs_are_slowed_only_by_the_links_that_they_share(engine):
    assert slowdowns(together([ONE, ONE]), engine) == [1, 1]
    assert slowdowns(together([ONE, ONE], placement=[[0, 2], [3, 1]]), engine) == [1, 1]  # opposite ways
    assert slowdowns(together([ONE, ONE], placement=ACROSS), engine) == pytest.approx([2, 2], rel=0.02)
    assert slowdowns(together([ONE, ONE], [0, "1ms"], placement=ACROSS), engine) == pytest.approx(
        [1, 1], rel=1e-3
    )


def test_a_job_that_starts_halfway_through_the_other():
    """The second half of the one and the first half of the other go at half the rate."""
    alone_s = simulate(ONE, dumbbell(), engine="rate", overrides={"placement": [0, 2]}).finish_s.max()
    result = simulate(together([ONE, ONE], [0, alone_s / 2], placement=ACROSS), dumbbell(), engine="rate")
    assert [job.alone_s for job in result.jobs] == pytest.approx([alone_s] * 2, rel=1e-4)
    assert [job.slowdown for job in result.jobs] == pytest.approx([1.5, 1.5], rel=0.02)
    assert result.finish_s.max() == pytest.approx(alone_s / 2 + result.jobs[1].time_s)
    assert result.exposed_communication_s[3] == pytest.approx(result.jobs[1].time_s)
    assert not result.compute_s.any()


@pytest.mark.parametrize("engine", ["flow", "rate"])
def test_each_job_keeps_its_algorithm_its_cores_and_its_step(engine):
    serial = allreduce(8, "1MB", delay_s="20us", reduction_s="20us", overlap=True)  # two cores would hide one
    step = train("transformer", ranks=16, pipeline_parallel=2, microbatches=2, **TINY)
    assert (serial.cores, step[0].cores > 1) == (1, True)
    result = simulate(
        together([serial, step], [0, 0.25], algorithm=["bidir-ring", None]), "dgx-h100", engine=engine
    )
    for job, graph, algorithm in zip(result.jobs, (serial, step), ("bidir-ring", None), strict=True):
        own = simulate(
            graph, "dgx-h100 nodes=3", algorithm, engine=engine, overrides={"placement": list(job.ranks)}
        )
        assert (job.time_s, job.slowdown) == pytest.approx((own.finish_s.max(), 1), rel=2e-3)
        assert job.algorithms == own.algorithms
        assert job.tokens_per_s == (own.tokens_per_s and pytest.approx(own.tokens_per_s, rel=2e-3))
        assert result.bytes_sent[job.ranks] == pytest.approx(own.bytes_sent)


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
def test_jobs_share_no_resource_and_no_reduction_in_the_switches(tmp_path):
    for rank in (0, 1):
        write_trace(Trace({}, [work(1, 5), work(2, 5), all_reduce(3, 1)]), tmp_path / f"job.{rank}.et")
    for graph, algorithm in (
        (parasim.load(tmp_path / "job.%d.et"), None),
        (allreduce(2, "10kB"), "in-network"),
    ):
        own = simulate(graph, "singlerouter-4", algorithm, engine="flow").finish_s.max()
        result = simulate(together([graph, graph], [0, 1e-6]), "singlerouter-4", algorithm, engine="flow")
        assert [job.time_s for job in result.jobs] == pytest.approx([own, own], rel=0.01)


def test_large_rings_stay_compact_and_hashed_flows_keep_their_paths_alone():
    ring = collective("all-reduce", ranks=32, size="64MB")
    result = simulate(together([ring, ring], [0, 1]), "dgx-h100 switch_ports=8 routing=ecmp", seed=3)
    assert [job.slowdown for job in result.jobs] == pytest.approx([1, 1], rel=1e-6)
    assert result.link_bytes == pytest.approx(sum(job.link_bytes for job in result.jobs))


def test_two_compact_rings_over_one_link_each_get_half(monkeypatch):
    monkeypatch.setattr(plan, "FEW_MESSAGES", dict.fromkeys(plan.FEW_MESSAGES, 1))
    system = nx.Graph([("a", "b"), *((f"rank{rank}", "ab"[rank // 4]) for rank in range(8))])
    graph = together([allreduce(4, "1GB")] * 2, placement=[[0, 1, 4, 5], [2, 3, 6, 7]])
    jobs = simulate(graph, system, "unidir-ring", engine="rate").jobs
    assert [job.slowdown for job in jobs] == pytest.approx([2, 2], rel=1e-3)


def test_a_fault_finds_a_rank_where_its_job_was_placed_and_holds_when_the_job_runs_alone():
    def run(*faults):
        graph = together([ONE, ONE], placement=[[2, 3], [0, 1]])
        return simulate(graph, dumbbell(), engine="rate", faults=faults).jobs

    (first, second), (hit, spared) = run(), run({"nic_of_rank": 0, "share": 0.5})
    assert (hit.time_s, hit.slowdown) == pytest.approx((2 * first.time_s, 1), rel=0.01)
    assert spared.time_s == second.time_s


def test_placements_take_what_is_free():
    small, node = allreduce(2, 8), allreduce(8, 8)
    graph = together([small, node, small], placement=[None, "random-nodes", [0, 9]])
    position = simulate(graph, "dgx-h100 nodes=3", "direct").position.tolist()
    assert position == [1, 2, *range(16, 24), 0, 9]
    scattered = simulate(
        together([small, small]), "singlerouter-8", overrides={"placement": "random"}, engine="rate"
    )
    whole = simulate(allreduce(4, 8), "singlerouter-8", overrides={"placement": "random"}, engine="rate")
    assert np.array_equal(scattered.position, whole.position)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jobs": []}, "the list is empty"),
        ({"jobs": ONE}, "a list of graphs"),
        ({"jobs": [ONE, "a.pb"]}, "job 2: expected a graph"),
        ({"jobs": [together([ONE])]}, "several jobs itself"),
        ({"jobs": [ONE] * 65}, "limit of 64"),
        ({"jobs": [ONE] * 3}, "has only 4"),
        ({"start_s": [0, 1, 2]}, "2 jobs, but 3 values"),
        ({"start_s": [0, -1]}, "start_s"),
        ({"names": "same"}, "a name of its own"),
        ({"placement": [0, 1]}, "a list of positions of its own"),
        ({"placement": [[0, 1], [1, 2]]}, "job 2: another job is at position 1"),
        ({"placement": [None, "randon"]}, "job 2: placement: .*Did you mean 'random'"),
        ({"algorithm": [None, "rong"]}, "job 2: .*rong"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(together(**{"jobs": [ONE, ONE]} | options), "singlerouter-4", engine="rate")


@pytest.mark.parametrize("engine", ["analytic", "supersim"])
def test_other_engines_refuse(engine):
    with pytest.raises(InputError, match="cannot honour `together`"):
        simulate(together([ONE, ONE]), "singlerouter-4", engine=engine)


@pytest.mark.parametrize("name", ["jobs.pb", "jobs.textproto"])
def test_a_file_keeps_all_of_the_jobs(cli, name):
    step = train("transformer", ranks=2, pipeline_parallel=2, microbatches=2, **TINY)
    options = {"placement": [[5, 1], "random"], "algorithm": [None, "direct"], "names": ['é "a"', "b"]}
    graph = together([step, allreduce(4, "1MB")], [0, 1e-6], **options)
    save(graph, name)
    cli("convert", name, "copy.pb")
    made, read = (
        simulate(each, "singlerouter-8", engine="rate").jobs for each in (graph, parasim.load("copy.pb"))
    )
    assert repr(made) == repr(read)
    assert made[0].mfu
    with pytest.raises(InputError, match="its own placement"):
        save(graph, "graph.%d.pb")


def test_translated_graphs_keep_the_starts_and_the_algorithms_and_warn_of_the_rest(tmp_path):
    graph = together([allreduce(2, "1MB"), allreduce(4, "1MB")], [0, 1e-3], algorithm=[None, "unidir-ring"])
    with pytest.warns(ParaSimWarning, match="the jobs become one"):
        parasim.translate(graph, {"collective": {"all-reduce": {"algorithm": "direct"}}}).write(tmp_path)
    plain = simulate(parasim.load(tmp_path / "graph.%d.pb"), "singlerouter-6", engine="flow")
    assert plain.finish_s == pytest.approx(
        simulate(graph, "singlerouter-6", "direct", engine="flow").finish_s, rel=1e-4
    )


@pytest.mark.parametrize(("start", "met"), [("0", ["a → b"] * 2), ("1ms", [])])
def test_explain_names_the_links_on_which_jobs_met(cli, start, met):
    nx.write_graphml(dumbbell(), "net.graphml")
    save(ONE, "one.%d.pb")
    Path("first.txt").write_text("0 2")
    jobs = ["--job", "one.%d.pb"] * 2 + ["--start", "0", "--start", start]
    cli("generate", "together", "jobs.pb", *jobs, "--placement", "first.txt", "--placement", "default")
    told = json.loads(
        cli("explain", "jobs.pb", "--system", "net.graphml", "--engine", "rate", "--json").stdout
    )
    assert [row["link"] for row in told["shared_links"]] == met
    assert [row["bytes"] for row in told["shared_links"]] == pytest.approx([SIZE] * len(met))
    assert told["critical_path_s"] == pytest.approx(told["finish_max_s"])
    assert told["transfer_s"][3] == pytest.approx(told["jobs"][1]["time_s"])
