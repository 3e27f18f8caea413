from pathlib import Path

import pytest

import parasim
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.policy import read_policy
from parasim.search.tuning.exports import export_policy
from parasim.search.tuning.nccl_variants import nccl_variants


def pairs(label, opcode, system):
    labels = nccl_variants(label, opcode, Layout(parasim.view_system(system)))
    return {tuple(word.partition("=")[2] for word in each.split()[1:3]) for each in labels}


def test_only_what_nccl_would_take_is_a_candidate():
    rings, trees = ({(algo, proto) for proto in ("ll", "ll128", "simple")} for algo in ("ring", "tree"))
    assert pairs("nccl", "all-reduce", "dgx-a100 nodes=2") == rings | trees
    assert pairs("nccl", "all-reduce", "dgx-h100 nodes=2") == rings | trees | {("nvls-tree", "simple")}
    assert pairs("nccl", "all-gather", "dgx-h100 nodes=2") == rings
    assert pairs("nccl algo=tree", "all-reduce", "dgx-h100 nodes=1") == trees


def test_a_tuned_policy_runs_and_its_export_names_all_three(cli):
    Path("t.yaml").write_text(
        "tune: {systems: [dgx-h100], ranks: [16], sizes: [1kB, 1GB], collectives: all-gather}"
    )
    cli("tune", "t.yaml")
    for size in (10**3, 10**9):
        graph = parasim.workloads.collective("all-gather", [range(16)], size)
        tuned, own = (parasim.simulate(graph, "dgx-h100", each).finish_s.max() for each in ("auto", "nccl"))
        assert tuned <= own
    lines = Path("results/tune/exports/nccl_tuner.conf").read_text().splitlines()
    rules = [line.split(",") for line in lines if not line.startswith("#")]
    assert rules[0][:2] + rules[0][3:5] == ["allgather", "0", "ring", "ll"]
    assert {rule[5] for rule in rules} <= {"1", "4", "16"}
    assert rules[-1][3:] == ["ring", "simple", "16", "2", "16"]
    assert read_policy("results/tune/policy.json").version == 2
    strided = parasim.workloads.collective("all-gather", [range(0, 128, 8)], 10**9)
    with pytest.warns(parasim.ParaSimWarning, match="16 ranks on 16 of the nodes"):
        parasim.simulate(strided, "dgx-h100", "auto")


@pytest.mark.parametrize(
    ("label", "rule"),
    [
        ("nccl algo=nvls-tree channels=8", "nvls_tree,simple,8,-1,-1"),
        ("nccl algo=Tree proto=LL128", "tree,ll128,0,-1,-1"),
        ("nccl algo=tree", None),
        ("nccl algo=pat", None),
        ("nccl algo=nvls proto=ll", None),
    ],
)
def test_a_rule_is_exported_only_if_it_is_whole_and_possible(policy_file, label, rule):
    lines = export_policy(read_policy(policy_file((1, 0, label))), "nccl").text.splitlines()
    assert [line.split(",", 3)[3] for line in lines if not line.startswith("#")] == ([rule] if rule else [])
