import json
import re

import jsonschema
import pytest

from parasim import InputError
from parasim.io.resources import packaged
from parasim.io.yaml_document import read_document
from parasim.study import layout
from parasim.study.config.schema import STUB, schema_text, stub_text
from parasim.study.results.record import settings_text

CLEAN = "studies:\n  mine:\n    sizes: [1000000]\n    systems: [torus-4x4c2]\n    seeds: [10]\n"


def lists_of(settings, study="mine", sweep=""):
    return settings.study(study).sweeps[sweep]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1 MB"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("[10]", "1e1"),
        CLEAN.replace("[10]", "['10']"),
        CLEAN.replace("[", "").replace("]", ""),
        CLEAN.replace("torus", "Torus"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        '{"studies": {"mine": {"sizes": 1e6, "systems": "torus-4x4c2", "seeds": 10}}}',
        "studies:\n  a: &a {sizes: 1MB, seeds: 3}\n  mine: {<<: *a, seeds: 10, systems: torus-4x4c2}",
    ],
)
def test_spellings_mean_the_same(settings_of, variant):
    lists = lists_of(settings_of(variant))
    assert (lists.sizes, lists.seeds) == ([1e6], [10])
    assert lists.systems == lists_of(settings_of(CLEAN)).systems


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("size: [1kB]", "line 6: studies.mine.size: unknown key 'size'. Did you mean 'sizes'?"),
        ("seeds: [2]", "line 6: the key 'seeds' appears twice"),
        (
            "algorithms:\n    - torus-sle\n    - torus-iel",
            "line 8: studies.mine.algorithms: unknown algorithm",
        ),
        ("engine: flitt", "Did you mean 'flit'?"),
        ("processors: [TPUv33]", "Did you mean 'TPUv3'?"),
        ("processors: {name: mine, tflops: 1}", "memory_gib_per_s: this key is required"),
        ("workloads: [allgather]", "Did you mean 'all-gather'?"),
        ("workloads: {kind: allreduce, loop: 2}", "Did you mean 'loops'?"),
        (
            "workloads: {kind: allreduce, delay_s: -1}",
            "delay_s: a time must be a finite number, 0 or more",
        ),
        ("ranks: []", "ranks: the list is empty"),
        ("ranks: [true]", "must be a whole number"),
        ("sweeps: {part: {sizes: [1,000]}}", "write 1,000 as 1000"),
        ("sweeps: {part: {sizes: '1kB, 2kB'}}", "in brackets: [1kB, 2kB]"),
        ("overrides: &loop {/a: *loop}", "contain themselves"),
        ("\tranks: 4", "line 6: not YAML: indent with spaces"),
        ("engine:\u00a0flow", "line 6: not YAML: it has a non-breaking space"),
        ("\u00a0\u00a0engine: flow", "line 6: not YAML: it has a non-breaking space"),
        ("sweeps:\n      part:\u00a0{}\n      rest: {}", "line 7: not YAML: it has a non-breaking space"),
        ("overrides: {placement:\u00a0random}", "line 6: not YAML: it has a non-breaking space"),
        ("overrides:\n      cores:\u202f2", "line 7: not YAML: it has a non-breaking space"),
        ("title: 1\u00a0MB\n    ranks: ]", "line 7: not YAML: expected the node content"),
    ],
)
def test_mistakes_are_named_with_their_place(settings_of, line, message):
    with pytest.raises(InputError, match=r"config0\.yaml.*" + re.escape(message)):
        settings_of(f"{CLEAN}    {line}\n".encode())


def test_a_newer_config_is_refused(settings_of):
    with pytest.raises(InputError, match="version 1, not 2"):
        settings_of("version: 2")


def test_names_that_yaml_would_convert_stay_text(settings_of):
    assert settings_of("studies: {no: {}, 2024: {}, 1.10: {}}").study_names == ["no", "2024", "1.10"]


def test_a_studys_folder_stays_under_results(settings_of):
    assert list(settings_of("studies: {../up: {}, .cache: {}, a b: {}}").studies()) == [
        "_._up",
        "_cache",
        "a b",
    ]
    with pytest.raises(InputError, match="would share a folder"):
        settings_of("studies: {a/b: {}, a_b: {}}").studies()


LAYERED = """
    seeds: 1
    sizes: 1
    overrides: {/a: 1, /b: 1}
    studies:
      mine:
        sizes: 2
        overrides: {/b: 2}
        sweeps: {plain: {}, special: {sizes: 3, seeds: 3}}
"""


def test_within_a_file_the_more_specific_key_wins(settings_of):
    plain, special = settings_of(LAYERED).study("mine").sweeps.values()
    assert (plain.seeds, plain.sizes, special.seeds, special.sizes) == ([1], [2], [3], [3])
    assert special.overrides == [{"/a": 1, "/b": 2}]


def test_a_later_source_wins_over_every_study(settings_of):
    settings = settings_of(LAYERED, "sizes: 4\nseeds: 4", seeds=["5", "6"], overrides={"/b": "1e3"})
    special = lists_of(settings, sweep="special")
    assert (special.sizes, special.seeds, special.overrides) == ([4], [5, 6], [{"/a": 1, "/b": 1000}])


def test_a_list_for_a_workloads_option_is_swept(settings_of):
    settings = settings_of(CLEAN, workloads=[{"kind": "all-gather", "group_size": [2, 4]}, "allreduce"])
    names = [workload.label() for entry in lists_of(settings).workloads for workload in entry]
    assert names == ["all-gather group_size=2", "all-gather group_size=4", "allreduce"]


def test_the_schema_is_that_of_the_code():
    assert packaged(layout.SCHEMA).read_text() == schema_text(), "run: python -m parasim.study.config.schema"
    assert STUB.read_text(encoding="utf-8") == stub_text(), "run: python -m parasim.study.config.schema"


def test_the_shipped_config_fits_the_schema():
    schema = json.loads(schema_text())
    jsonschema.validate(read_document(packaged(layout.CONFIG)).values, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"studies": {"mine": {"size": 1}}}, schema)


@pytest.mark.parametrize("name", ["cost", "neighbours", "training", "fabrics"])
def test_a_stored_study_replaces_one_that_was_shipped_later_under_its_name(settings_of, name):
    stored = f"studies: {{{name}: {{systems: ring-4, sizes: 1kB}}}}"
    shipped = packaged("config/config.yaml").read_bytes()
    assert settings_text(settings_of(shipped, stored).study(name)) == settings_text(
        settings_of(stored).study(name)
    )
    assert settings_of(stored, f"studies: {{{name}: {{seeds: 2}}}}").study(name).sweeps[""].sizes == [1000]
