"""The search for a plan, against a simulation of every plan."""

import json
import shlex
from contextlib import suppress
from itertools import product

import pytest

import parasim
from parasim.api import simulator_of
from parasim.search.plans.bounds import Layers
from parasim.search.plans.rehearsal import rehearse
from parasim.search.plans.search import _candidates
from parasim.search.plans.space import SEARCHED, Space
from parasim.search.plans.timing import Timing
from parasim.system.loading import load_system

SMALL = {"layers": 4, "hidden": 2048, "heads": 2, "sequence": 2048, "vocabulary": 4096, "gated": True}
EXPERTS = SMALL | {"layers": 2, "experts": 4, "top_k": 2}


def gpu(memory_gb):
    return {
        "name": "G",
        "tflops": 989,
        "memory_gib_per_s": 3000,
        "memory_gb": memory_gb,
        "kernels_like": "H100",
    }


def cluster(memory_gb=80, nic="100 Gb/s"):
    return parasim.Cluster(processor=gpu(memory_gb), gpus_per_node=2, nodes=2, nic=nic)


def exhaustive_s(system, options, **lists):
    times = []
    for values in product(*lists.values()):
        with suppress(parasim.InputError):
            chosen = options | dict(zip(lists, values, strict=True))
            graph = parasim.workloads.train("transformer", 4, system.processor, **chosen)
            if graph.facts.fits:
                times.append(parasim.simulate(graph, system).step_s)
    return min(times)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:this plan does not fit")
@pytest.mark.parametrize(
    ("memory_gb", "nic", "fixed"),
    [(80, "800 Gb/s", {"recompute": False}), (2.2, "25 Gb/s", {"context_parallel": 1})],
)
def test_the_winner_is_that_of_an_exhaustive_search(memory_gb, nic, fixed):
    options = SMALL | {"global_batch": 8, "sequence_parallel": True, "batch": 1} | fixed
    lists = dict.fromkeys(("tensor_parallel", "context_parallel", "virtual_stages"), (1, 2))
    lists |= {"pipeline_parallel": (1, 2, 4), "zero": range(4), "recompute": (False, "selective", True)}
    system = cluster(memory_gb, nic)
    best_s = exhaustive_s(system, options, **{name: lists[name] for name in lists if name not in fixed})
    assert parasim.plan("transformer", system, **options).step_s[0] <= 1.01 * best_s


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:this plan does not fit")
def test_experts_are_dealt_out_as_an_exhaustive_search_does():
    fixed = {"tensor_parallel": 1, "context_parallel": 1, "virtual_stages": 1, "recompute": False, "batch": 1}
    options, system = EXPERTS | fixed | {"global_batch": 8, "zero": 1}, cluster()
    best_s = exhaustive_s(system, options, expert_parallel=(1, 2, 4), pipeline_parallel=(1, 2, 4))
    plans = parasim.plan("transformer", system, **options)
    assert plans.step_s[0] == pytest.approx(best_s, rel=0.01)
    assert all((plans[name] == value).all() for name, value in fixed.items())


def test_each_row_fits_and_is_what_a_simulation_gives():
    plans = parasim.plan("transformer", system := cluster(2.5), leaders=4, context_parallel=1, **SMALL)
    assert len(plans) == 4 and plans.step_s.is_monotonic_increasing
    for row in plans.to_dict("records"):
        options = {name: row[name] for name in (*SEARCHED, "global_batch")}
        result = parasim.simulate(
            parasim.workloads.train("transformer", 4, gpu(2.5), **SMALL, **options), system
        )
        assert (row["step_s"], row["mfu"], row["memory_bytes"]) == (
            result.step_s,
            result.mfu,
            result.memory_bytes,
        )
        assert result.fits


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [SMALL, EXPERTS])
def test_the_bounds_are_below_the_rehearsal_and_the_true_memory(sizes):
    system = load_system(cluster())
    space = Space({"model": "transformer", "ranks": 4, "processor": "H100", "global_batch": 8, **sizes})
    timing = Timing(
        system,
        4,
        simulator_of(load_system("dgx-h100 gpus_per_node=2 nodes=2 nic=100Gb/s"), None, "rate", 1),
        1,
    )
    plans = [
        (layers, plan)
        for split in space.splits()
        for layers in [Layers(space, split)]
        for layout, microbatches in space.layouts(split, layers.count)
        for plan in _candidates(space, layers, layout, microbatches)
    ]
    for layers, plan in plans[:: len(plans) // 40]:
        step = space.step(plan.choices)
        assert layers.least_bytes(plan) <= step.memory.total, plan
        assert layers.least_s(plan, timing.least_s) <= rehearse(step, timing.alone_s).step_s, plan


@pytest.mark.parametrize(
    ("memory_gb", "options", "message"),
    [
        (
            2.5,
            {"zero": 0, "tensor_parallel": 1, "pipeline_parallel": 1},
            "One fits if you leave out pipeline_parallel",
        ),
        (0.9, {"context_parallel": 1}, r"needs 1\.\d GB a rank, and G has 0.9 GB. One fits on 8 ranks"),
        (80, {"pipeline_parallel": 3}, "no plan divides .* 3 or 6 ranks would do"),
        (80, {"tensor_paralel": 2}, "tensor_parallel"),
        (80, {"leaders": 0}, "leaders"),
    ],
)
def test_without_a_plan_it_says_what_would_do(memory_gb, options, message):
    with pytest.raises(parasim.InputError, match=message):
        parasim.plan("transformer", cluster(memory_gb), **SMALL, **options)


def test_a_real_plan_with_gradients_in_16_bits_is_told_what_it_lacks():
    run = {"tensor_parallel": 1, "context_parallel": 2, "pipeline_parallel": 1, "zero": 1, "recompute": False}
    with pytest.raises(parasim.InputError, match=r"needs 81\.7 GB.* gradient_bytes=2 is enough"):
        parasim.plan("llama3-8b", "dgx-h100", 8, **run)
    assert parasim.plan("llama3-8b", "dgx-h100", 8, gradient_bytes=2, **run).memory_bytes[0] < 80e9


def test_a_processor_that_nobody_chose_is_warned_of():
    with pytest.warns(parasim.ParaSimWarning, match="the plans are for the processor A100"):
        parasim.plan("transformer", "singlerouter-2", 1, **SMALL)


@pytest.mark.parametrize(
    "fixed",
    ["--precision=fp8 --no-overlap --gated", "--pipeline-parallel=2 --experts=2 --top-k=1 --recompute"],
)
def test_the_command_prints_a_command_that_gives_its_best_plan(cli, fixed):
    words = f"plan transformer --layers=2 --hidden=256 --heads=2 {fixed}".split()
    system = "--system=dgx-b200 nodes=1 gpus_per_node=2"
    best = json.loads(cli(*words, system, "--leaders=1", "--json").stdout)["plans"][0]
    printed = shlex.split(cli(*words, system, "--leaders=1").stdout.partition("best:\n")[2].splitlines()[0])
    cli(*printed[1:])
    assert json.loads(cli("simulate", printed[4], system, "--json").stdout)["step_s"] == best["step_s"]
