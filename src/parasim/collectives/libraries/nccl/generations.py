"""What NCCL assumes of each generation of GPUs, from its graph/search.cc and graph/tuning.cc. Rates are in GB/s."""

from dataclasses import dataclass, replace

ByNodes = tuple[float, float, float]  # on one node, on two and on more


@dataclass(frozen=True)
class Generation:
    name: str  # of its constants
    paths_on_one_node: int
    path_rate_on_one_node: float
    tree_rate_inside: float  # of all paths together
    ll_cap: ByNodes  # of all channels together. Across nodes it follows the CPUs that such nodes usually have
    # These caps are for each path.
    ring_ll128_cap: float
    tree_cap: ByNodes
    tree_ll128_cap: ByNodes
    nvls_tree_cap: ByNodes = (0, 0, 0)
    nvls_efficiency: float = 0.0  # 0 if its switches do not reduce
    nvls_head_rate: float = 0.0
    nvls_channels: tuple[int, int, int] = (16, 16, 16)
    host_overhead_us: float = 1.0
    pairs_share_pcie: bool = False  # two GPUs and their NICs hang on one PCIe switch
    corrects_nvls_tree: bool = False  # as it does a tree's rate at middle sizes

    @property
    def rate_inside(self) -> float:
        """Of a GPU's links."""
        return self.paths_on_one_node * self.path_rate_on_one_node


AMPERE = Generation(
    "ampere",
    paths_on_one_node=12,
    path_rate_on_one_node=20,
    tree_rate_inside=240,
    ll_cap=(87.7, 22.5, 19),
    ring_ll128_cap=20,
    tree_cap=(24, 23.6, 17.8),
    tree_ll128_cap=(20, 20, 20),
    host_overhead_us=2.0,
    pairs_share_pcie=True,
)
HOPPER = Generation(
    "hopper",
    paths_on_one_node=12,
    path_rate_on_one_node=30,
    tree_rate_inside=360,
    ll_cap=(141, 39, 20.4),
    ring_ll128_cap=36.7,
    tree_cap=(38.7, 41.4, 36),
    tree_ll128_cap=(36.7, 36.7, 29),
    nvls_tree_cap=(0, 57.7, 45.5),
    nvls_efficiency=0.85,
    nvls_head_rate=60,
)
BLACKWELL = Generation(
    "blackwell",
    paths_on_one_node=16,
    path_rate_on_one_node=45,
    tree_rate_inside=768,
    ll_cap=(282, 39, 20.4),
    ring_ll128_cap=40,
    tree_cap=(70, 42.8, 24),
    tree_ll128_cap=(55.6, 31.67, 20),
    nvls_tree_cap=(0, 96, 80),
    nvls_efficiency=0.74,
    nvls_head_rate=90,
    nvls_channels=(24, 32, 24),
    corrects_nvls_tree=True,
)

# By the processor's name. RCCL is taken for NCCL on an H100 without NVLS.
GENERATIONS = {
    **dict.fromkeys(("A100", "A100-40GB", "A100-80GB"), AMPERE),
    **dict.fromkeys(("H100", "H200"), HOPPER),
    "B200": BLACKWELL,
    "GB200": replace(BLACKWELL, corrects_nvls_tree=False),
    "MI300X": replace(HOPPER, nvls_efficiency=0.0),
}
