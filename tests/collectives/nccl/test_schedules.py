"""The checker proves what `nccl` writes, on every kind of node and group."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parasim
from parasim.collectives import check
from parasim.collectives.libraries.nccl.algorithm import OPCODES
from parasim.errors import InputError

GROUPS = {
    "one node": ("dgx-h100 nodes=1", range(8)),
    "paired rings, three nodes": ("dgx-h100 nodes=3", range(24)),
    "relayed rings": ("dgx-b200 nodes=3 gpus_per_node=4", range(12)),
    "shared NICs": ("dgx-a100 nodes=2 gpus_per_node=6 nics_per_node=4", range(12)),
    "one GPU a node": ("dgx-h100 nodes=7", range(3, 56, 8)),
    "strided": ("dgx-h100 nodes=3", range(1, 24, 4)),
    "uneven, in any order": ("dgx-h100 nodes=3", [13, 2, 9, 23, 0, 8, 5, 17, 15]),
    "scattered ranks": ("dgx-h100 nodes=3 placement=random", range(11)),
    "domains of two servers": ("gb200-nvl72 nodes=4 gpus_per_node=2 gpus_per_domain=4", range(8)),
    "a mesh": ("mi300x nodes=1 gpus_per_node=4", range(4)),
    "meshes": ("mi300x nodes=3 gpus_per_node=3", range(9)),
}
FORCED = {
    "all-reduce": [
        *("algo=ring channels=11", "algo=ring pxn=false", "algo=tree channels=11", "algo=nvls sharp=true"),
        *("algo=nvls-tree channels=3", "algo=collnet sharp=true"),
    ],
    "all-gather": ["algo=nvls", "algo=pat"],
    "reduce-scatter": ["algo=nvls", "algo=pat"],
    "all-to-all": ["pxn=false"],
}


@pytest.mark.parametrize("name", GROUPS)
def test_every_schedule_is_right(name):
    system, group = GROUPS[name]
    view = parasim.view_system(system)
    for opcode in OPCODES:
        check("nccl", opcode, group, "300kB", view=view)
        for options in FORCED.get(opcode, []):
            try:
                check(f"nccl {options}", opcode, group, "300kB", view=view)
            except InputError as error:
                assert "NCCL refuses" in str(error)


@settings(max_examples=25)
@given(
    system=st.sampled_from(["dgx-a100 nics_per_node=3", "dgx-h100", "dgx-b200 nics_per_node=16", "mi300x"]),
    group=st.lists(st.integers(0, 23), min_size=2, max_size=14, unique=True),
    opcode=st.sampled_from(OPCODES),
    size=st.sampled_from([0, 1, 10**5, 10**7]),
)
def test_any_group_is_proved_and_runs(system, group, opcode, size):
    check("nccl", opcode, group, size, view=parasim.view_system(f"{system} nodes=3"))
    result = parasim.simulate(parasim.workloads.collective(opcode, [group], size), f"{system} nodes=3")
    assert result.finish_s[group].min() > 0


def test_a_domain_of_72():
    view = parasim.view_system("gb200-nvl72 nodes=18")
    for label, opcode in [("nccl algo=nvls", "all-reduce"), ("nccl", "all-gather"), ("nccl", "all-to-all")]:
        check(label, opcode, 72, "100kB", view=view)


def test_a_size_for_each_pair():
    matrix = [[(source * 7 + target * 3) % 5 * 1000 for target in range(6)] for source in range(6)]
    check("nccl", "all-to-all", 6, matrix, view=parasim.view_system("dgx-h100 nodes=3 gpus_per_node=2"))
