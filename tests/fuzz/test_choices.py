"""Damaged algorithm labels, translation configs, policies and study configs can be used, or give an InputError."""

import parasim
from parasim.collectives.grid import Grid
from parasim.collectives.labels import ALGORITHM_LABELS, config_entry, label_text
from parasim.collectives.policy import read_policy
from parasim.io.rank_list import parse_ranks
from parasim.io.units import format_size, parse_size
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.translation.config import load_translation, translation_of_label
from parasim.translation.lower import lower

GRAPH, GRID = parasim.workloads.allreduce(8, 1000), Grid((2, 2), 2)
LABELS = [
    "sra-knomial radix=2 min_fragments=2 fragment_bytes=1kB depth=2 order=parallel",
    "hierarchical ranks_per_node=2 within=direct across=sra-knomial across.radix=2",
    "torus-ile dimension_widths=2x2 concentration=2",
    "double-binary-tree chunks=2",
    "ring-2d-grid dimension_widths=[2,2]",
]
TORUS = {
    "algorithm": "torus-2d",
    "dimension_widths": [2, 2],
    "concentration": 2,
    "integrated_local_exchange": True,
    "barrier": {"algorithm": "centralized"},
}
STUDIES = [
    """version: 1
workloads: [allreduce, {kind: allreduce, loops: [1]}, {kind: stencil, iterations: 2}]
processors: [A100, {name: mine, tflops: 1, memory_gib_per_s: 2, link_gbit_per_s: 3}]
studies:
  a: &a
    sizes: [1kB, 1e6]
    systems: [torus-c2b4]
    ranks: 8
    overrides: {cores: 1}
    sweeps: {b: {algorithms: [torus-ile, {algorithm: sra-knomial, radix: [2, 4]}], seeds: [1]}}
  c:
    <<: *a
    workloads: {kind: train, model: gpt2-small, layers: 2, batch: 4}
""",
    """tune: {systems: ring, ranks: [4], sizes: 1kB, policy: static, collectives: {reduce: {metric: finish_mean_s}}}
hlo_examples_dir: examples
studies:
  b:
    title: "A title"
    figures: section4_2
    systems: [ring-4, fattree-2c2]
    workloads:
      - &app {name: dlrm, path: "hlo-examples:hlo_after_optimizations_dlrm_32_tpuv3_stats.csv", recipe: paper}
      - {<<: *app, name: kept, compute: traced, reduction_traffic: 5, keep_occurrences: [64, 128]}
""",
]


def test_sizes_and_rank_lists(fuzz):
    fuzz(
        lambda text: format_size(parse_size(text)),
        lambda damage: damage.text("10kB", "1.5 MiB", "1e6", "1_000"),
    )
    fuzz(lambda text: parse_ranks(text, "--ranks"), lambda damage: damage.text("0,2,4-7"))


def test_algorithm_labels_and_good_ones_read_back(fuzz):
    def use(label):
        lower(GRAPH, translation_of_label(label, GRID).with_defaults(GRID))
        assert config_entry(label_text(label), GRID) == config_entry(label, GRID)

    fuzz(use, lambda damage: damage.text(*LABELS, words=ALGORITHM_LABELS))


def test_translation_configs(fuzz):
    configs = [
        {"collective": {"all-reduce": entry}, "protocol": {"sendrecv": {"algorithm": "push"}}}
        for entry in (TORUS, *(config_entry(label, GRID) for label in LABELS))
    ]
    fuzz(lambda path: lower(GRAPH, load_translation(path)), lambda damage: damage.json(*configs), "t.json")


def test_policies(fuzz):
    rules = [
        {"algorithm": "direct"},
        {"from_ranks": 1, "from_bytes": "1kB", "algorithm": "sra-knomial radix=2"},
    ]
    collectives = {
        "all-reduce": {"systems": {"*": {"tuned_ranks": [4], "tuned_bytes": [1, 2], "rules": rules}}},
        "all-gather": {"policy": "random", "algorithms": ["bruck", "direct"], "seed": 1},
    }

    def use(path):
        read_policy(path).text()
        lower(GRAPH, translation_of_label(f"auto policy={path}", GRID).with_defaults(GRID))

    fuzz(use, lambda damage: damage.json({"version": 1, "collectives": collectives}), "policy.json")


def test_study_configs(fuzz):
    def use(path):
        for study in Settings.read([path]).studies().values():
            Planner().series(study)

    fuzz(use, lambda damage: damage.text(*STUDIES, words=["!!binary ", "<<: "]), "config.yaml")
