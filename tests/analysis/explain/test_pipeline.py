import json

import pytest

import parasim
from parasim.analysis.explain.explanation import explain_program, write_files
from parasim.api import prepare

SHAPE = {"layers": 4, "hidden": 256, "heads": 2, "vocabulary": 8, "pipeline_parallel": 2, "microbatches": 4}


def explained(ranks=2, processor="H100", **options):
    graph = parasim.workloads.train("transformer", ranks, processor, **SHAPE | options)
    system, _, program = prepare(graph, parasim.Cluster(processor=processor), None, None, None)
    return explain_program(program, system, facts=graph.facts)


@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({}, "F1 F2 B1 F3 B2 F4 B3 B4", "F1 B1 F2 B2 F3 B3 F4 B4"),
        (
            {"ranks": 8, "tensor_parallel": 2, "recompute": True},
            "F1 F2 B1 F3 B2 F4 B3 B4",
            "F1 B1 F2 B2 F3 B3 F4 B4",
        ),
        ({"schedule": "gpipe"}, "F1 F2 F3 F4 B1 B2 B3 B4", "F1 F2 F3 F4 B1 B2 B3 B4"),
        ({"virtual_stages": 2, "microbatches": 2}, "F1 F2 F1 F2 B1 B2 B1 B2", "F1 F2 F1 B1 F2 B2 B1 B2"),
        ({"steps": 2, "microbatches": 1}, "F1 B1 F1 B1", "F1 B1 F1 B1"),
    ],
)
def test_each_stage_has_its_passes_in_the_order_of_the_schedule(options, first, last):
    passes = explained(**options).passes
    rows = [
        " ".join(f"{'BF'[p.is_forward]}{p.microbatch}" for p in passes if p.stage == stage)
        for stage in (0, 1)
    ]
    assert rows == [first, last]


def test_a_backward_pass_takes_twice_the_forward_pass_on_the_roofline(tmp_path):
    explanation = explained(processor="A100")
    for stage in (0, 1):
        lengths = [
            (each.end_s - each.start_s) * (1 + each.is_forward)
            for each in explanation.passes
            if each.stage == stage
        ]
        assert lengths == pytest.approx([lengths[0]] * 8, rel=1e-3)
    assert tmp_path / "pipeline.png" in write_files(explanation, tmp_path)[0]
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    assert [each["name"] for each in events if each.get("cat") == "pipeline"][:3] == ["F1", "F2", "B1"]
