"""The choice, against what NCCL 2.30.7's own model returns for DGX H100 nodes."""

import pytest

import parasim
from parasim.collectives.libraries.nccl import tuning
from parasim.collectives.libraries.nccl.layout import Layout
from parasim.collectives.libraries.nccl.options import Options
from parasim.collectives.libraries.nccl.paths import default_channels, paths_of
from parasim.errors import InputError

# Collective, nodes, GPUs a node: µs at 1 MiB, 32 MiB and 1 GiB, and the winner from each power of two on.
EXAMPLES = {
    ("all-reduce", 1, 8): ([28.0, 148.4, 3972.6], {10: "ring ll", 21: "nvls simple"}),
    ("all-reduce", 2, 8): ([62.5, 203.1, 4428.3], {10: "tree ll", 18: "tree ll128", 21: "nvls-tree simple"}),
    ("all-reduce", 32, 8): (
        [134.2, 417.6, 6110.6],
        {10: "tree ll", 18: "tree ll128", 25: "nvls-tree simple", 34: "ring simple"},
    ),
    ("all-gather", 1, 8): ([17.3, 113.8, 2642.0], {10: "ring ll", 23: "ring ll128", 25: "ring simple"}),
    ("all-gather", 2, 8): ([47.9, 151.7, 2691.4], {10: "ring ll", 20: "ring ll128", 26: "ring simple"}),
    ("all-gather", 32, 8): ([365.5, 677.4, 3989.3], {10: "ring ll", 23: "ring ll128", 30: "ring simple"}),
    ("all-reduce", 32, 1): (
        [198.3, 2013.2, 44568.1],
        {10: "tree ll", 18: "tree ll128", 25: "ring ll128", 28: "ring simple"},
    ),
    ("all-gather", 32, 1): (
        [146.7, 1013.6, 22113.0],
        {10: "pat simple", 25: "ring ll128", 27: "ring simple"},
    ),
}


def layout_of(system):
    return Layout(parasim.view_system(system))


@pytest.mark.parametrize("case", EXAMPLES, ids=str)
def test_the_choice_is_nccls(case):
    (opcode, nodes, gpus), (times_us, winners) = case, EXAMPLES[case]
    layout = layout_of(f"dgx-h100 nodes={nodes} gpus_per_node={gpus}")
    chosen = {power: tuning.choose(layout, opcode, 2**power, Options()) for power in range(10, 35)}
    for power, method in chosen.items():
        assert f"{method.algo} {method.proto}" == winners[max(each for each in winners if each <= power)], (
            power
        )
    estimates = [tuning.estimate_us(layout, opcode, 2**power, chosen[power]) for power in (20, 25, 30)]
    assert estimates == pytest.approx(times_us, abs=0.06)


@pytest.mark.parametrize(
    ("system", "ring", "tree", "nvls", "channels"),
    [
        ("dgx-a100 nodes=1", (12, 20, 20), (12, 20, 20), None, 24),
        ("dgx-h100 nodes=1", (12, 30, 30), (12, 30, 30), (8, 40, 60), 24),
        ("dgx-h100 nodes=1 gpus_per_node=4", (12, 30, 30), (12, 30, 30), (4, 60, 60), 24),
        ("dgx-b200 nodes=1", (16, 45, 45), (16, 45, 45), (8, 80, 90), 32),
        ("dgx-a100 nodes=4", (8, 24, 24), (8, 30, 24), None, 16),
        ("dgx-a100 nodes=4 nics_per_node=4", (4, 24, 24), (4, 48, 24), None, 8),
        ("dgx-h100 nodes=4", (8, 48, 48), (8, 48, 48), (8, 40, 48), 16),
        ("dgx-b200 nodes=4", (8, 48, 48), (8, 96, 48), (8, 48, 48), 16),
        ("dgx-h100 nodes=4 nics_per_node=4", (8, 24, 24), (8, 45, 24), (4, 48, 48), 16),
        ("dgx-b200 nodes=4 gpus_per_node=2", (4, 24, 24), (4, 48, 24), (2, 48, 48), 8),
    ],
)
def test_the_paths_are_those_of_nccls_search(system, ring, tree, nvls, channels):
    layout = layout_of(system)
    assert (paths_of(layout, "ring"), paths_of(layout, "tree")) == (ring, tree)
    assert nvls in (None, paths_of(layout, "nvls"))
    assert default_channels(layout, "ring") == channels


@pytest.mark.parametrize(
    ("system", "opcode", "options", "reason"),
    [
        ("dgx-a100", "all-reduce", "algo=nvls-tree", "H100 or later"),
        ("dgx-h100", "all-reduce", "algo=nvls-tree proto=ll", "only proto=simple"),
        ("dgx-h100", "all-reduce", "algo=NVLSTree nvls=false", "nvls is off"),
        ("dgx-h100", "all-reduce", "algo=nvls", "needs sharp=true"),
        ("dgx-h100 nics_per_node=1", "all-reduce", "algo=nvls-tree", "NICs of their own"),
        ("dgx-h100", "all-gather", "algo=tree", "no all-gather with algo=tree"),
        ("dgx-h100", "all-gather", "algo=pat", "one GPU a node"),
        ("dgx-h100", "all-reduce", "channels=65", "64 or less"),
        ("ring-16", "all-reduce", "", "needs a GPU cluster"),
    ],
)
def test_what_nccl_would_refuse_is_refused(system, opcode, options, reason):
    graph = parasim.workloads.collective(opcode, [range(16)], size="1MB")
    with pytest.raises(InputError, match=reason):
        parasim.simulate(graph, system, f"nccl {options}")
