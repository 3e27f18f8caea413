"""A program that was written against a release keeps working. Additions pass; a removal or a new name fails."""

import inspect
from operator import attrgetter

import pytest
import yaml
from public_interface import PARTS, RECORD, exported, parameters

import parasim

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")

RELEASED = yaml.safe_load(RECORD.read_text(encoding="utf-8"))
ALGORITHMS = {
    "all-reduce": "unidir-ring bidir-ring ring-2d-grid mesh-1d torus-sle torus-ile mesh-sle mesh-ile "
    "mesh-sle-published mesh-ile-published dissemination recursive-doubling halving-doubling sra-knomial bruck "
    "direct binomial-tree double-binary-tree null",
    "all-to-all": "pairwise",
    "broadcast": "chain scatter-allgather torus-scatter-allgather mesh-scatter-allgather",
    "barrier": "centralized",
}

# Promised since the release, with the parameters that may be given by position and then the keywords.
OF_SIMULATE = "translation engine seed overrides progress time_limit_s faults"
ADDED = {
    "plan": ("model system ranks", "algorithm engine seed overrides leaders progress"),
    "run_study": ("study", "name cores progress"),
    "explain": ("graph system algorithm", OF_SIMULATE),
    "compare": (
        "logs system",
        "overrides calibrate hold_out overhead_s inside_gb_per_s algorithms engine collective ranks "
        "ranks_per_node in_place",
    ),
    "tune": ("config", ""),
    "save": ("graph path", ""),
    "view_system": ("system", "overrides seed ranks faults"),
    "GraphBuilder": ("ranks name", ""),
    "GraphBuilder.compute": ("self time_s", "after name"),
    "GraphBuilder.collective": ("self opcode size", "groups reduction_s after name"),
    "GraphBuilder.send": ("self pairs size", "after name"),
    "GraphBuilder.graph": ("self", "loops cores"),
    "Result.by_rank": ("self", ""),
}


@pytest.mark.parametrize("name", ADDED)
def test_what_was_added_keeps_its_parameters(name):
    assert name.partition(".")[0] in parasim.__all__
    offered = list(inspect.signature(attrgetter(name)(parasim)).parameters)
    positional, keywords = map(str.split, ADDED[name])
    assert offered[: len(positional)] == positional
    assert set(keywords) <= set(offered)


def test_one_error_catches_all_of_parasims():
    assert "ParaSimError" in parasim.__all__
    for error in (parasim.InputError, parasim.DeadlockError, parasim.collectives.ScheduleError):
        assert issubclass(error, parasim.ParaSimError)


def test_explain_takes_all_that_decides_a_simulation():
    of_simulate, of_explain = (
        set(inspect.signature(each).parameters) for each in (parasim.simulate, parasim.explain)
    )
    assert of_simulate - of_explain == {"log", "supersim"}


@pytest.mark.parametrize("part", ["names", "flags", "config_keys", "json_keys"])
def test_all_that_was_offered_still_is(part):
    offered = PARTS[part]()
    missing = [
        f"{place}: {name}"
        for place, names in RELEASED[part].items()
        for name in names
        if name not in offered.get(place, [])
    ]
    assert missing == []


@pytest.mark.parametrize(("name", "released"), RELEASED["signatures"].items())
def test_a_function_keeps_its_parameters_with_their_places_and_defaults(name, released):
    function = exported()[name]
    offered = parameters(function)
    offered += [each.partition(": ")[2] for each in offered]  # a keyword may gain a place
    for parameter in released:
        plain = parameter.partition("=")[0]
        # A default of None leaves the choice to the function, and the pinned runs show what it chooses.
        has_gained_default = plain == parameter and any(each.startswith(f"{plain}=") for each in offered)
        assert parameter in (*offered, "**") or f"{plain}=None" in offered or has_gained_default
    required = [each for each in released if "=" not in each and each != "**"]
    inspect.signature(function).bind(*required)


def test_a_training_step_takes_its_options_as_keywords():
    shape = {
        "layers": 2,
        "hidden": 8,
        "heads": 2,
        "kv_heads": 2,
        "feed_forward": 8,
        "sequence": 4,
        "vocabulary": 8,
    }
    layout = {
        "tensor_parallel": 2,
        "pipeline_parallel": 1,
        "shards": 1,
        "schedule": "gpipe",
        "microbatches": 1,
    }
    work = {"batch": 1, "recompute": True, "element_bytes": 2, "efficiency": 0.5}
    fusion = {"overlap": True, "fusion_threshold": "1MiB", "fusion_cycle_s": 1e-3}
    data = {
        "samples": 4,
        "file_count": 2,
        "file_size": "1kB",
        "read_rate": "1GB",
        "sharding": "strided",
        "epochs": 1,
    }
    assert parasim.workloads.train("transformer", 4, **shape, **layout, **work, **fusion, **data).ranks == 4
    assert parasim.workloads.train("resnet50", 2, image=32, classes=2, steps=1).ranks == 2
    model = parasim.workloads.model("transformer", **shape)
    assert model.forward_flops > model.parameters > 0


@pytest.mark.parametrize("opcode", ALGORITHMS)
def test_each_label_of_an_algorithm_names_one(opcode):
    graph = parasim.workloads.collective(opcode, [range(4)], 0 if opcode == "barrier" else 400)
    for label in ALGORITHMS[opcode].split():
        assert parasim.simulate(graph, "torus-2x2", label, engine="analytic").algorithms == {opcode: label}


def test_a_result_has_the_attributes_that_the_manual_names():
    result = parasim.simulate(parasim.workloads.allreduce(3, 300), "ring", "unidir-ring")
    assert isinstance(result, parasim.Result)
    assert (result.engine, result.system, result.seed) == ("flit", "ring-3c1b1", 1)
    assert result.algorithms == {"all-reduce": "unidir-ring"}
    for name in ("finish_s", "bytes_sent", "compute_s", "input_s", "exposed_communication_s", "position"):
        assert getattr(result, name).shape == (3,)
    assert (
        result.link_bytes.sum() == 3 * 4 * 3 * 128
    )  # each rank's four messages of one flit cross three links
    (only,) = result.collectives
    assert (only.opcode, only.ranks, only.executions, only.total_s) == ("all-reduce", 3, 1, only.mean_s)
    assert only.name


def test_an_algorithm_of_your_own_sees_the_schedule_that_the_manual_describes():
    seen = []

    @parasim.collectives.implements("broadcast")
    def in_halves(schedule):
        seen.append(
            (schedule.opcode, schedule.size, schedule.n, list(schedule.positions), list(schedule.ranks))
        )
        first = schedule.send(0, 1, parasim.collectives.block(index=0, of=2))
        rest = parasim.collectives.span(start=1, stop=2, of=2)
        schedule.send(source=0, target=1, part=rest, reduce=False, after=first)

    result = parasim.simulate(parasim.workloads.collective("broadcast", [[2, 0]], 600), "ring-3", in_halves)
    assert ("broadcast", 600, 2, [0, 1], [2, 0]) in seen
    assert result.bytes_sent.tolist() == [0, 0, 600]
