"""Inputs beyond the stated limits are refused before they cost time or memory."""

import re
from pathlib import Path

import pytest

import parasim
from graphs import graph_of, loop, messages_graph
from parasim import limits
from parasim.collectives.registry import choose
from parasim.collectives.schedule import Schedule
from parasim.graph.builder import Builder
from parasim.translation import plan
from parasim.translation.config import load_translation
from parasim.translation.lower import lower
from parasim.workloads import allreduce


def nested(depth):
    build = Builder()
    inner = build.instruction("work", "delay", seconds=1)
    for _ in range(depth):
        inner = build.instruction("call", "call", subroutines=(build.subroutine("inner", [inner]),))
    return graph_of(build, [inner])


def endless():
    build = Builder()
    return graph_of(build, [loop(build, [loop(build, [build.instruction("work", "delay")], 10**9)], 10**9)])


@pytest.mark.parametrize(
    ("make_graph", "system", "options", "complaint"),
    [
        (lambda: allreduce(10**6, 8), "ring-4", {}, "ranks are more than"),
        (lambda: allreduce(4, 8), "torus-1000x1000", {}, "ranks are more than"),
        (lambda: allreduce(4, 8), "fattree-2x2x2x2x2x2x2x2x2x2x2x2x2x2x2c1", {}, "routers are more than"),
        (lambda: nested(5000), "ring-4", {}, "nested subroutines are more than"),
        (endless, "ring-4", {}, "executions of instructions are more than"),
        (lambda: allreduce(4, 1e17), "ring-4", {}, "bytes are more than"),
        (lambda: allreduce(4, 8, delay_s=1e9), "ring-4", {}, "more than the clock can count"),
        (lambda: messages_graph([(0, 1, 1e14, 0)]), "ring-4", {}, "flits.*flow"),
        (lambda: allreduce(4, 1e9, loops=10**6), "ring-4", {}, "flits.*flow"),
        (
            lambda: allreduce(65_536, 8),
            "singlerouter-65536",
            {"algorithm": "direct"},
            "messages in one collective",
        ),
        (
            lambda: allreduce(65_536, 8),
            "singlerouter-65536",
            {"algorithm": "bidir-ring"},
            "messages in one collective",
        ),
    ],
)
def test_refused(make_graph, system, options, complaint):
    with pytest.raises(parasim.InputError, match=complaint):
        parasim.simulate(make_graph(), system, **options)


def test_the_deepest_graph_that_is_allowed_runs_and_its_translation_can_be_read(tmp_path):
    graph = nested(parasim.limits.MAX_NESTING - 1)
    assert parasim.simulate(graph, "ring-4").finish_s.tolist() == [1]
    (path,) = parasim.translate(graph, {}).write(tmp_path)
    assert parasim.simulate(parasim.load(path), "ring-4").finish_s.tolist() == [1]


def test_the_manual_lists_every_limit_at_its_value():
    def number(text):
        base, power = re.fullmatch(r"([0-9,]+)(.*)", text).groups()
        return int(base.replace(",", "")) ** int(
            power.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")) or 1
        )

    page = (Path(__file__).parents[1] / "docs/limits.md").read_text(encoding="utf-8")
    listed = {(name, number(text)) for text, name in re.findall(r"\| (\S+) \| `(MAX_\w+)` \|", page)}
    assert listed == {(name, value) for name, value in vars(limits).items() if name.startswith("MAX_")}


def test_a_long_ring_is_refused_with_its_whole_count():
    with pytest.raises(parasim.InputError, match=f"{2 * 8192 * 8191:,} messages"):
        parasim.simulate(allreduce(8192, 8), "singlerouter-8192", "unidir-ring")


@pytest.mark.parametrize(
    "entry",
    [
        *(
            {"algorithm": name}
            for name in ("unidir-ring", "bidir-ring", "mesh-1d", "direct", "double-binary-tree")
        ),
        *(
            {
                "algorithm": name,
                "dimension_widths": [4, 3],
                "concentration": 2,
                "integrated_local_exchange": joint,
            }
            for name in ("torus-2d", "mesh-2d")
            for joint in (False, True)
        ),
    ],
)
def test_messages_are_counted_before_the_first_is_written(monkeypatch, entry):
    choice = choose(entry, "all-reduce")
    count = sum(len(step.source) for step in choice.schedule("all-reduce", range(24), 1e6).steps)
    monkeypatch.setattr(limits, "MAX_MESSAGES", count)
    choice.schedule("all-reduce", range(24), 1e6).check_can_be_written_out()
    monkeypatch.setattr(limits, "MAX_MESSAGES", count - 1)
    schedule = Schedule("all-reduce", range(24), 1e6)
    with pytest.raises(parasim.InputError, match=f" {count:,} messages"):
        choice.algorithm.build(schedule, **choice.options)
        schedule.check_can_be_written_out()
    written_out = schedule.messages - sum(form.messages for form in schedule.forms)
    assert written_out <= 4 * 24  # rings of two ranks on a router


@pytest.mark.parametrize("algorithm", ["unidir-ring", "mesh-1d", "direct"])
def test_nodes_are_counted_before_any_collective_is_lowered(monkeypatch, algorithm):
    build = Builder()
    group = (tuple(range(8)),)
    graph = graph_of(
        build, [build.instruction("sum", "all-reduce", bytes_out=size, groups=group) for size in (8, 8, 16)]
    )
    for each in (graph, allreduce(8, 64, reduction_s=1e-6)):
        with monkeypatch.context() as patch:
            translation = load_translation(
                {"collective": {"all-reduce": {"algorithm": algorithm}}}
            ).with_defaults(None)
            count = len(lower(each, translation))
            patch.setattr(limits, "MAX_PROGRAM_NODES", count)
            lower(each, translation)
            patch.setattr(limits, "MAX_PROGRAM_NODES", count - 1)
            patch.setattr(plan, "lower_schedule", None)
            with pytest.raises(parasim.InputError, match=f" {count:,} instructions over all ranks"):
                lower(each, translation)
