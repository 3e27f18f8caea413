"""What Python accepts for an option, the command line and a study accept too, and the manual names it."""

import contextlib
import json
import pickle
import re
from pathlib import Path

import pytest
from chakra_nodes import all_reduce, work

import parasim
from parasim import InputError
from parasim.options import flag_mark
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.run.stages import graph_of
from parasim.workloads.importers.chakra.options import TraceOptions
from parasim.workloads.importers.chakra.records import Trace, write_trace
from parasim.workloads.importers.hlo.options import ImportOptions
from parasim.workloads.registry import GENERATORS, generator
from parasim.workloads.saving import save

pytestmark = pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")

DOCS = Path(__file__).parents[1] / "docs"
MODELS = {name: generator(name) for name in GENERATORS} | {"file": ImportOptions, "chakra": TraceOptions}

MODULE = """HloModule step
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
busy {
  u = f32[64] parameter(0)
  ROOT v = f32[64] exponential(u)
}
idle {
  ROOT i = f32[64] parameter(0)
}
body {
  q = f32[64] parameter(0)
  x = f32[64] negate(q)
  ROOT r = f32[64] all-reduce(x), replica_groups={{0,1}}, to_apply=sum
}
test {
  s = f32[64] parameter(0)
  ROOT go = pred[] custom-call(s), custom_call_target="more"
}
ENTRY main {
  p = f32[64] parameter(0)
  coin = pred[] parameter(1)
  w = f32[64] while(p), condition=test, body=body
  ROOT k = f32[64] conditional(coin, w, w), true_computation=busy, false_computation=idle
}
"""
PROFILE = """HLO op,#Occurrences,Avg. self time (us),Measured GFLOP/s,Measured Memory BW (GiB/s)
"%r = f32[64] all-reduce(f32[64] %x), replica_groups={{0,1}}, to_apply=%sum",40,7,0,0
%x = f32[64] negate(f32[64] %q),120,2,500,0
%p = f32[64] parameter(0),10,1,0,0
"""


class Or(tuple):
    """Spellings of one value."""

    def __new__(cls, *spellings):
        return super().__new__(cls, spellings)


TWO, FOUR = Or(2, 2.0, " 2", "2e0"), Or(4, 4.0, "4", "+4")
TIME, OTHER_TIME = Or(2e-6, "2us", "0.002 ms", "2e-6"), Or(3e-9, "3 ns")
SIZE, OTHER_SIZE = Or(2048, "2KiB", "2.048 kB", "2048"), Or(1000, "1kB", "8 kbit")
GIB_PER_S = Or(2, "2", "2 GiB/s", "16 Gib/s")
YES, NO = Or(True, "true", "Yes", 1), Or(False, "false", "no", 0)
PROCESSOR = Or("989,3120", "989, 3120 GiB/s")
REDUCTION = {"reduction_s": OTHER_TIME, "reduction_gib_per_s": GIB_PER_S}
TINY = {"layers": TWO, "hidden": Or(8, "8"), "heads": FOUR, "sequence": FOUR, "vocabulary": FOUR}
DATA_SET = {"samples": 16, "file_count": FOUR, "file_size": SIZE, "read_rate": Or(5e8, "500MB", "4 Gb/s")}

# Together they give each option of each model a value that changes the graph.
CASES = [
    ("allreduce", {"ranks": FOUR, "size": SIZE, "delay_s": TIME, "loops": TWO, "overlap": YES}),
    ("allreduce", {"ranks": 2, "size": 8, "element_bytes": TWO, **REDUCTION}),
    ("collective", {"opcode": Or("reduce", "Reduce"), "ranks": 4, "group_size": TWO, "size": SIZE, **REDUCTION}),
    ("collective", {"opcode": "barrier", "groups": Or([[0, 1], [3, 2]], ["0-1", "3,2"], ["0 1", ["3", 2]])}),
    ("stencil", {"grid": Or([2, 2], "2x2", "2 × 2 × 1", "2,2"), "iterations": TWO, "condition_s": TIME}),
    ("stencil", {"grid": Or([2], 2, "2"), "compute_s": TIME, "reduction_s": OTHER_TIME, "allreduce_size": SIZE}),
    ("stencil", {"ranks": 8, "model": Or("native", "Native"), "face_size": SIZE, "edge_size": OTHER_SIZE}),
    ("stencil", {"ranks": 8, "corner_size": SIZE}),
    ("transfers", {"traffic": Or("shift", "Shift"), "ranks": FOUR, "size": SIZE, "distance": TWO}),
    ("transfers", {"traffic": "permutation", "ranks": 8, "size": 8, "seed": TWO}),
    ("transfers", {"traffic": "incast", "ranks": 4, "size": 8, "senders": TWO}),
    ("traffic", {"pattern": Or("group_attack", "Group-Attack", "adversarial"), "load": Or(0.25, ".25"), "ranks": FOUR,
                 "message_flits": TWO, "group_size": TWO, "warm_up_cycles": FOUR, "measured_cycles": TWO}),
    ("train", {"model": Or("gpt2-small", "GPT-2 small"), "ranks": 2, **TINY, "processor": PROCESSOR,
               "kv_heads": TWO, "feed_forward": FOUR, "batch": TWO, "steps": TWO, "recompute": YES,
               "fusion_threshold": Or(64, "64B"), "fusion_cycle_s": OTHER_TIME, "efficiency": Or(0.5, ".5")}),
    ("train", {"model": "transformer", "ranks": 8, **TINY, "tensor_parallel": TWO, "pipeline_parallel": TWO,
               "microbatches": TWO, "schedule": Or("gpipe", "GPipe"), "shards": Or(2, "2", "all", "ALL"),
               "overlap": NO, "element_bytes": FOUR}),
    ("train", {"model": "transformer", "ranks": 2, **TINY, **DATA_SET, "epochs": TWO,
               "sharding": Or("contiguous", "Contiguous")}),
    ("train", {"model": "transformer", "ranks": 8, **TINY, "processor": "H100", "head_dim": FOUR, "gated": YES,
               "tied": YES, "causal": NO, "tensor_parallel": 2, "sequence_parallel": YES, "tensor_overlap": YES,
               "context_parallel": TWO, "zero": Or(1, "1"), "recompute": Or("selective", "Selective"),
               "precision": Or("fp8", "FP8"), "global_batch": FOUR}),
    ("train", {"model": "transformer", "ranks": 8, **TINY, "experts": FOUR, "top_k": TWO, "shared_experts": TWO,
               "expert_feed_forward": FOUR, "dense_layers": 1, "expert_parallel": TWO, "expert_tensor_parallel": 1,
               "expert_skew": Or(1.5, "1.5"), "tensor_parallel": 2, "pipeline_parallel": 2, "microbatches": 2,
               "virtual_stages": TWO, "scatter_gather": YES, "fused_attention": NO, "gradient_bytes": TWO}),
    ("train", {"model": "resnet50", "ranks": 1, "image": 32, "classes": 2}),
    ("file", {"path": "step.hlo", "processor": Or("A100", "a-100"), "ranks": FOUR, "reduction_traffic": TWO,
              "trip_counts": Or({"w": 3}, {"%w": "3"}, "w=3"), "op_seconds": Or({"x": 2e-6}, "x=2us"),
              "branch_probabilities": Or({"k": [0.25, 0.75]}, {"k": "0.25,0.75"}, "k=.25, .75")}),
    ("file", {"path": "step.hlo", "profile": "stats.csv", "loops": Or("once", "Once"),
              "unprofiled": Or("model", "MODEL"), "compute": Or("roofline", "Roofline")}),
    ("file", {"path": "stats.csv", "keep_occurrences": Or([40, 120], "120,40"), "step_occurrences": Or(20, "2e1")}),
    ("file", {"path": "stats.csv", "recipe": Or("paper", "Paper")}),
    ("chakra", {"path": "job.%d.et", "groups": "groups.json", "dimensions": Or([2, 1], "2,1"),
                "compute": Or("roofline", "Roofline"), "processor": PROCESSOR, "bytes_per_element": TWO}),
    ("chakra", {"path": "one.et", "ranks": FOUR}),
]  # fmt: skip


@pytest.fixture(autouse=True)
def _files(cli):
    Path("step.hlo").write_text(MODULE)
    Path("stats.csv").write_text(PROFILE)
    Path("groups.json").write_text('{"pair": [0, 1]}')
    nodes = [work(1, 5, num_ops=10**9), all_reduce(2, 1, pg_name="pair")]
    for rank in (0, 1):
        write_trace(Trace({}, nodes), f"job.{rank}.et")
    write_trace(Trace({}, [all_reduce(1)]), "one.et")


def spelt(options, way):
    return {
        key: value[way % len(value)] if isinstance(value, Or) else value for key, value in options.items()
    }


def written():
    """The files of the graph that was saved last."""
    contents = {path.name: path.read_bytes() for path in Path().glob("graph.*.pb")}
    for name in contents:
        Path(name).unlink()
    assert contents
    return contents


def from_python(kind, options, cli=None):
    save((parasim.load if "path" in options else getattr(parasim.workloads, kind))(**options), "graph.%d.pb")
    return written()


def from_command_line(kind, options, cli):
    def text(value):
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    model, options = MODELS[kind], dict(options)
    words = ["import", options.pop("path")] if "path" in options else ["generate", kind]
    words += [options.pop(model.subject)] if getattr(model, "subject", None) else []
    for name, value in options.items():
        field = model.model_fields[name]
        mark = flag_mark(field.rebuild_annotation())
        flag = mark.name or f"--{name.replace('_', '-')}"
        if field.annotation in SWITCHES and value in (*YES, *NO):
            words.append(flag if value in YES else f"--no-{flag[2:]}")
        elif isinstance(value, dict):
            words += [f"{flag}={key}={text(each)}" for key, each in value.items()]
        else:
            repeated = value if mark.repeatable and isinstance(value, list) else [value]
            words += [f"{flag}={text(each)}" for each in repeated]
    outcome = cli(*words, "graph.%d.pb", status=2 if BAD in options.values() or BAD in words else 0)
    if outcome.exit_code:
        raise InputError(outcome.stderr)
    return written()


def from_study(kind, options, cli=None):
    """The study's own lists give the size, the processor, and a generator's ranks."""
    entry = {"kind": kind, **options}
    lists = {f"{key}s": entry.pop(key) for key in ("size", "processor") if key in entry}
    lists["ranks"] = entry.pop("ranks", 2) if kind in GENERATORS else 2
    study = {"sizes": 0, "systems": "singlerouter", "algorithms": "default", "workloads": entry} | lists
    Path("study.yaml").write_text(json.dumps({"studies": {"one": study}}))
    (series,) = Planner().series(Settings.read(["study.yaml"]).study("one"))
    save(graph_of(series.setup.workload, series.points[0].size, None), "graph.%d.pb")
    return written()


ROUTES = (from_python, from_command_line, from_study)
SWITCHES = (bool, bool | None)
BAD = "1 wombat"


def test_the_cases_cover_every_option():
    for kind, model in MODELS.items():
        covered = {name for each, options in CASES if each == kind for name in options}
        assert model.model_fields.keys() - covered == set(), f"give the options of {kind} a case"


@pytest.mark.parametrize(("kind", "options"), CASES)
def test_each_spelling_gives_one_graph_from_python_the_command_line_and_a_study(kind, options, cli):
    expected = from_python(kind, spelt(options, 0))
    for way in range(max(len(value) if isinstance(value, Or) else 1 for value in options.values())):
        for route in ROUTES:
            assert route(kind, spelt(options, way), cli) == expected, (route.__name__, spelt(options, way))


@pytest.mark.parametrize(("kind", "options"), CASES)
def test_no_option_is_ignored(kind, options):
    plain = spelt(options, 0)
    expected = from_python(kind, plain)
    # write_trace cannot write an involved_dim, and gradient_bytes sets only the memory.
    for name in plain.keys() - {"path", "dimensions", "gradient_bytes"}:
        with contextlib.suppress(InputError):
            assert from_python(kind, plain | {name: None}) != expected, name


@pytest.mark.parametrize("kind", MODELS)
def test_all_three_refuse_a_bad_value_and_say_which(kind, cli):
    case_of = {name: options for each, options in CASES if each == kind for name in options}
    for name, field in MODELS[kind].model_fields.items():
        for route in ROUTES:
            is_switch = field.annotation in SWITCHES and route is from_command_line
            with pytest.raises(InputError, match="does not take a value" if is_switch else "wombat"):
                route(kind, spelt(case_of[name], 0) | {name: BAD}, cli)


@pytest.mark.parametrize("name", GENERATORS)
def test_a_generator_is_a_function_like_any_other(name):
    function = getattr(parasim.workloads, name)
    assert pickle.loads(pickle.dumps(function)) is function
    assert "None" not in re.findall(r"^- `\w+`: (.*)", function.__doc__, re.M), "an option has no docstring"


PAGES = {
    "train": "training.md",
    "traffic": "traffic.md",
    "file": "hlo.md",
    "chakra": "chakra.md",
}  # for the others, graphs.md


def tables_of_options(page):
    """Each row of each table that has a column of options, by the columns' titles."""
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / page).read_text(encoding="utf-8"), re.M):
        titles, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        if "Option" in titles:
            yield from (dict(zip(titles, row, strict=True)) for row in rows)


@pytest.mark.parametrize("kind", MODELS)
def test_the_manuals_tables_have_the_options_and_defaults_of_the_models(kind):
    model, listed = MODELS[kind], set()
    for row in tables_of_options(PAGES.get(kind, "graphs.md")):
        if f"`{kind}`" not in row.get("Of", f"`{kind}`"):
            continue
        for name in re.findall(r"`(\w+)", row["Option"]):
            listed.add(name)
            field = model.model_fields[name]
            if not field.is_required() and field.get_default(call_default_factory=True) not in (None, {}):
                assert model.read(name, row["Default"].strip("`")) == model.read(name, field.default), name
    assert listed == model.model_fields.keys()
