import json
import warnings

import pytest

import parasim
from parasim import InputError
from parasim.io.resources import packaged
from parasim.system.loading import load_system
from parasim.system.supersim.overrides import parse_override
from parasim.system.supersim.settings import Reader, read_settings, resolve


def without_ours(settings):
    return {key: value for key, value in settings.items() if key != "parasim"}


def test_references_are_resolved_after_overrides():
    document = {
        "a": {"x": [1, 2]},
        "b": "$&(/a)&$",
        "c": "$&(/b/x/1)&$",
        "d": "$&(/nowhere/at/all)&$",
        "e/f": 0,
    }
    resolved = without_ours(resolve(document, {"/a/x/1": 5, "/e~1f": "$&(/c)&$"}))
    assert resolved == {"a": {"x": [1, 5]}, "b": {"x": [1, 5]}, "c": 5, "d": None, "e/f": 5}
    assert document["a"] == {"x": [1, 2]}


def test_includes_are_relative_to_the_file_that_names_them(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "top.json").write_text('{"a": ["$$(parts/middle.json)$$"]}')
    (tmp_path / "parts/middle.json").write_text('\ufeff{"b": "$$(inner.json)$$"}')
    (tmp_path / "parts/inner.json").write_text("[7]")
    assert read_settings(tmp_path / "top.json") == {"a": [{"b": [7]}]}
    (tmp_path / "parts/inner.json").write_text('"$$(../top.json)$$"')
    with pytest.raises(InputError, match="includes itself"):
        read_settings(tmp_path / "top.json")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("/a=uint=12", 12),
        ("/a=int=[1,-2]", [1, -2]),
        ("/a=float=1e-3", 0.001),
        ("/a=bool=0", False),
        ("/a=string=12", "12"),
        ("/a=string=x=y.csv", "x=y.csv"),
        ("/a=ref=/b/0", "$&(/b/0)&$"),
        ("/a=[[8,4],[4]]", [[8, 4], [4]]),
        ('/a={"file": "x=y"}', {"file": "x=y"}),
        ("/a=infinite", "infinite"),
    ],
)
def test_overrides_on_the_command_line(text, value):
    assert parse_override(text) == ("/a", value)


@pytest.mark.parametrize(
    "text", ["/a", "/a=uint=-1", "/a=unit=1", "/a=bool=yes", "/a=int=1.5", "/a=file=none.json"]
)
def test_unsound_overrides_are_refused(text):
    with pytest.raises(InputError, match="override"):
        parse_override(text)


@pytest.mark.parametrize(
    ("document", "overrides", "complaint"),
    [
        ({"latency": 1}, {"/latncy": 2}, "Did you mean 'latency'"),
        ({"a": 1}, {"/a/b": 2}, "has no 'b' in it"),
        ({"a": [1]}, {"/a/1": 2}, "unknown key"),
        ({"a": "$&(/b)&$", "b": "$&(/a)&$"}, {}, "leads back to itself"),
        ({"a": {"b": "$&(/a)&$"}}, {}, "leads back to itself"),
        ({"a": "$&(b)&$", "b": 1}, {}, "must start with /"),
        ({"parasim": {"sendorder": 1}}, {}, "Did you mean 'send_order'"),
        ([], {}, "must be a JSON object"),
    ],
)
def test_unsound_settings_are_refused(document, overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        resolve(document, overrides)


def test_true_is_not_one():
    with pytest.raises(InputError, match="is not modelled"):
        Reader({"a": False}).modelled("/a", [0])


def test_settings_resolve_as_supersim_printed_them(test_data):
    logs = test_data / "reference/supersim/logs"
    printed = json.JSONDecoder().raw_decode((logs / "stdout.txt").read_text().partition("\n")[2])[0]
    ours = without_ours(load_system(logs / "settings.json").settings)
    for key in ("input_queue_max", "input_queue_min"):  # SuperSim adds what a reference names
        assert printed["network"]["router"].pop(key, None) is None
    assert ours == printed


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("pg_stencil", "torus-4x4c4b2"),
        ("ss_stencil", "torus-4x4c4b2"),
        ("ss_pg_tpu_2d_torus_4x4c2", "mesh-4x4c2b1"),  # whatever its name says
    ],
)
@pytest.mark.filterwarnings("ignore:.*takes the place of the application 'stencil'")
def test_the_papers_settings_files_are_systems(test_data, name, label):
    graph, path = (
        parasim.workloads.allreduce(32, 10_000),
        test_data / f"upstream/supersim_configs/{name}.json",
    )
    assert (parasim.simulate(graph, path).finish_s == parasim.simulate(graph, label).finish_s).all()


def test_the_examples_are_systems():
    paths = [
        path for path in packaged("supersim_configs").iterdir() if path.is_file() and path.suffix != ".j2"
    ]
    assert len(paths) >= 4
    with warnings.catch_warnings(action="ignore"):
        assert all(load_system(path).ranks >= 8 for path in paths)


@pytest.mark.parametrize(("name", "algorithm"), [("rings", "bidir-ring"), ("torus_ile_4x4c2", "torus-ile")])
def test_the_example_translations_run(name, algorithm):
    graph, config = parasim.workloads.allreduce(32, 10_000), packaged(f"translation_configs/{name}.json")
    from_file = parasim.simulate(graph, "torus-4x4c2", translation=config)
    assert (from_file.finish_s == parasim.simulate(graph, "torus-4x4c2", algorithm).finish_s).all()


def test_our_own_settings_can_be_overridden_as_a_whole():
    system = load_system("ring-4", {"/parasim": {"send_order": "program"}})
    assert not system.end_point.shuffles_sends
    for wrong in (5, {"message_overhead": 1e-6}):
        with pytest.raises(InputError, match="/parasim"):
            load_system("ring-4", {"/parasim": wrong})


def test_files_that_include_each_other_many_times_over_are_refused_from_their_count(tmp_path):
    (tmp_path / "0.json").write_text("1")
    for level in range(1, 13):
        (tmp_path / f"{level}.json").write_text(json.dumps([f"$$({level - 1}.json)$$"] * 10))
    with pytest.raises(InputError, match=r"12\.json: 1,111,111,111,111 values, with its includes"):
        read_settings(tmp_path / "12.json")


def test_references_that_multiply_are_refused_from_their_count():
    document = {"0": 1} | {str(level): [f"$&(/{level - 1})&$"] * 10 for level in range(1, 13)}
    with pytest.raises(InputError, match=r"1,234,567,901,2\d\d values, with the references"):
        resolve(document, {})


def test_an_override_changes_one_copy_of_a_file_that_is_included_twice(tmp_path):
    (tmp_path / "top.json").write_text('{"a": "$$(part.json)$$", "b": "$$(part.json)$$"}')
    (tmp_path / "part.json").write_text('{"x": 1}')
    settings = resolve(read_settings(tmp_path / "top.json"), {"/a/x": 2})
    assert (settings["a"], settings["b"]) == ({"x": 2}, {"x": 1})


def test_the_overhead_of_a_message_may_have_a_unit():
    assert resolve({}, {"message_overhead_s": "1.5us"})["parasim"]["message_overhead_s"] == 1.5e-6


def test_routing_and_queue_pairs_are_overrides_of_any_system():
    selection = load_system("ring-4", {"routing": " ECMP", "queue_pairs": 4}).selection
    assert (selection.rule, selection.queue_pairs) == ("ecmp", 4)
    assert load_system("ring-4").selection.rule == "spray"


@pytest.mark.parametrize("system", ["ring-4", "dgx-h100 nodes=2 routing=adaptive"])
def test_queue_pairs_without_ecmp_are_warned_of(system):
    with pytest.warns(parasim.ParaSimWarning, match="queue_pairs has no effect with routing="):
        load_system(system, {"queue_pairs": 4})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"routing": "emcp"}, "ring-4.*routing 'emcp'.*ecmp"),
        ({"queue_pairs": 0}, "queue_pairs"),
        ({"queue_pairs": 1000}, "queue pairs"),
    ],
)
def test_a_wrong_selection_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        load_system("ring-4", overrides)
