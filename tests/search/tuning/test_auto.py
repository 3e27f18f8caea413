import json

import pytest

import parasim
from parasim.collectives.policy import read_policy
from parasim.collectives.system_view import Viewer
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.results.store import PointStore
from parasim.translation.config import chosen_translation
from parasim.workloads import collective

pytestmark = pytest.mark.filterwarnings("error::parasim.ParaSimWarning")
SYSTEM = "torus-2x2c2b1"


def run(algorithm="auto", group=range(8), size=1000, opcode="all-reduce", system=SYSTEM, **more):
    return parasim.simulate(collective(opcode, [group], size), system, algorithm, engine="analytic", **more)


@pytest.mark.parametrize(
    ("ranks", "size", "expected"),
    [(8, 999, "recursive-doubling"), (8, 1000, "torus-ile"), (4, 5000, "sra-knomial radix=3")],
)
def test_auto_is_the_algorithm_that_the_rules_name(policy_file, ranks, size, expected):
    policy_file((1, 0, "sra-knomial radix=3"), (5, 0, "recursive-doubling"), (5, "1kB", "torus-ile"))
    auto, named = run("auto", range(ranks), size), run(expected, range(ranks), size)
    assert auto.algorithms == {"all-reduce": expected}
    assert (auto.finish_s == named.finish_s).all()


def test_a_config_finds_the_policy_beside_it(policy_file):
    config = policy_file((1, 0, "bruck")).with_name("auto.json")
    config.write_text(
        json.dumps({"collective": {"all-reduce": {"algorithm": "auto", "policy": "policy.json"}}})
    )
    assert run(None, translation=config).algorithms == {"all-reduce": "bruck"}
    assert len(parasim.translate(collective("all-reduce", [range(4)], 64), config)) == 4


@pytest.mark.parametrize(
    ("algorithm", "case", "reason"),
    [
        ("torus-ile", {"group": [0, 1, 7]}, "does not fit"),
        ("dissemination", {"group": range(6)}, "not a correct all-reduce on 6 ranks"),
        ("null", {}, "not a correct all-reduce"),
        ("direct", {"opcode": "all-gather"}, "no rules for all-gather"),
        ("direct", {"system": "ring-8c1b1"}, "none on ring-8c1b1"),
        ("direct", {"system": "torus-2x2c2b2"}, "none on torus-2x2c2b2"),
    ],
)
def test_what_the_policy_cannot_serve_gets_the_default(policy_file, algorithm, case, reason):
    policy_file((1, 0, algorithm), system="torus-c2b1")
    with pytest.warns(parasim.ParaSimWarning, match=reason) as said:
        result = run(**case)
    assert len(said) == 1
    assert result.algorithms == run(None, **case).algorithms


def test_other_systems_and_sizes_are_served_on_request_and_with_a_word(policy_file):
    policy_file((1, 0, "direct"), system="ring", tuned_on=["ring-4c1b1"], tuned_bytes=[10, 1000])
    assert (
        run(system="ring-8c1b1").algorithms == run("auto system=ring").algorithms == {"all-reduce": "direct"}
    )
    with pytest.warns(parasim.ParaSimWarning, match="10 B to 1 kB"):
        run("auto system=ring", size=2000)


@pytest.mark.parametrize("kind", ["round-robin", "random"])
def test_turns_start_anew_for_each_graph_and_are_alike_for_all_groups(policy_file, kind):
    policy_file(whole={"policy": kind, "algorithms": ["direct", "bruck"]})
    translation = chosen_translation("auto", None, None)

    def names():
        choose = translation.chooser(Viewer())
        return [choose("all-reduce", group, 64, None).name for _ in range(20) for group in ((0, 1), (2, 3))]

    first = names()
    assert first == names() and first[::2] == first[1::2] and set(first) == {"direct", "bruck"}
    assert (first[::2] == ["direct", "bruck"] * 10) == (kind == "round-robin")


@pytest.mark.parametrize("label", ["auto", "auto policy=results/tune/policy.json"])
def test_a_changed_policy_is_a_new_point_of_a_study(policy_file, label):
    lists = {"systems": SYSTEM, "sizes": 1000, "algorithms": label, "engine": "analytic"}
    sweep = Settings.read([], {"studies": {"s": lists}}).study("s").sweeps[""]
    for algorithm in ("direct", "bruck"):
        policy_file((1, 0, algorithm), system="torus-c2b1")
        (point,) = Planner().points(sweep)
        assert PointStore().row(point)["algorithms_used"] == f"all-reduce: {algorithm}"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([(1, 5, "direct")], "first rule"),
        ([(1, 0, "direct"), (1, 0, "bruck")], "rule 2 is out of order"),
        ([(1, 0, "direct"), (4, 9, "bruck")], "needs from_bytes 0"),
        ([(1, 0, "brucks")], "item 1: algorithm: .*Did you mean 'bruck'"),
        ([(1, 0, "auto")], "cannot choose auto"),
    ],
)
def test_bad_rules_are_named(policy_file, rules, message):
    with pytest.raises(parasim.InputError, match=f"policy.json: .*{message}"):
        read_policy(policy_file(*rules))


def test_a_policy_reads_back(policy_file):
    path = policy_file((1, 0, "direct"), (1, 50, "bruck"), tuned_ranks=[4], tuned_bytes=[1, 2])
    original = read_policy(path)
    path.write_text(original.text())
    assert read_policy(path) == original
