"""Damaged workloads give a graph that can be used, or an InputError."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

import parasim
from graphs import UNUSUAL_TEXT
from parasim.graph import ir, paragraph_pb2
from parasim.graph.io import write_graph
from parasim.graph.summary import summarise
from parasim.graph.text_printer import format_graph
from parasim.io.resources import packaged
from parasim.translation.config import Translation
from parasim.translation.lower import lower
from parasim.workloads.generators.halo_matrix import read_halo_matrix
from parasim.workloads.importers.chakra import trace_pb2
from parasim.workloads.importers.chakra.records import _records, _varint
from parasim.workloads.loading import load_with_details
from parasim.workloads.saving import save

XLA = Path(__file__).parents[1] / "workloads/importers/hlo/xla"
ALLREDUCE = parasim.workloads.allreduce(3, 100, loops=2)
RING = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
PROFILE = """HLO op,Category,#Occurrences,Avg. self time (us),Measured GFLOP/s,Measured Memory BW (GiB/s)
"%loss = f32[1024] all-reduce(f32[1024] %p), replica_groups={{0,1,2,3}}, to_apply=%sum",all-reduce,40,7,0,0
"%y = bf16[8,8]{1,0:T(8,128)} fusion(bf16[8,8] %x), kind=kOutput, calls=%dense",convolution,480,2.5,500,0
"%c = (f32[4], f32[4]) collective-permute-start(f32[4] %p), source_target_pairs={{0,1},{1,0}}",,40,1,0,0
%d = f32[4] dot(f32[4] %p),,20,10,0,1000
IDLE,,40,0.01,0,0
"""


def use(path, **options):
    workload, _ = load_with_details(path, **options)
    summarise(workload)
    if workload.ranks <= 64:  # more may take seconds
        lower(workload, Translation().with_defaults(None))


def module_text(path):
    return re.sub(r", metadata=\{.*?\}", "", path.read_text())


def test_text_graphs(fuzz):
    texts = [UNUSUAL_TEXT, format_graph(ALLREDUCE), format_graph(parasim.workloads.stencil([2]))]
    fuzz(use, lambda damage: damage.text(*texts, words=sorted(ir.OPCODES)), "g.textproto")


def test_binary_graphs(fuzz):
    write_graph(ALLREDUCE, "sound.pb")
    data = Path("sound.pb").read_bytes()
    message = paragraph_pb2.GraphProto.FromString(data)
    fuzz(use, lambda damage: damage.binary(data), "g.pb")
    fuzz(use, lambda damage: damage.message(message).SerializeToString(), "g.pb")


def test_one_of_the_graphs_of_the_ranks(fuzz):
    first, _ = parasim.translate(parasim.workloads.allreduce(2, 100), RING).write(".", ".textproto")
    text = first.read_text()
    fuzz(
        lambda _: use("graph.%d.textproto"), lambda damage: damage.text(text, words=sorted(ir.OPCODES)), first
    )


@pytest.mark.parametrize(
    "names",
    [
        ("conditional", "scan_known_trip", "while_unknown_trip", "send_recv_unpartitioned"),
        ("reshard_2x2x2", "low_precision", "dp_mlp_unpartitioned", "convnet_dp", "embedding"),
    ],
    ids=["control", "costs"],
)
def test_hlo(fuzz, names):
    paths = [packaged("graphs/sharded_mlp.hlo"), *(XLA / f"{name}.hlo" for name in names)]
    texts = list(map(module_text, paths))
    fuzz(use, lambda damage: damage.text(*texts), "m.hlo")


def test_profiles(fuzz):
    def damaged(damage):
        return damage.text(PROFILE)

    fuzz(partial(use, compute="roofline"), damaged, "p.csv")
    fuzz(lambda path: use(packaged("graphs/sharded_mlp.hlo"), profile=path), damaged, "p.csv")


def test_chakra_traces(fuzz):
    save(parasim.workloads.stencil([2]), "t.%d.et")
    data = Path("t.0.et").read_bytes()

    def with_a_damaged_node(damage):
        records = list(_records(data))
        place = damage.randrange(1, len(records))
        records[place] = damage.message(trace_pb2.Node.FromString(records[place])).SerializeToString()
        return b"".join(_varint(len(record)) + record for record in records)

    fuzz(lambda _: use("t.%d.et"), lambda damage: damage.binary(data), "t.0.et")
    fuzz(lambda _: use("t.%d.et"), with_a_damaged_node, "t.0.et")


def test_group_files(fuzz):
    save(parasim.workloads.collective("all-gather", [[0, 2], [1, 3]], 64), "t.%d.et")
    groups = json.loads(Path("t.groups.json").read_text())
    fuzz(lambda path: use("t.%d.et", groups=path), lambda damage: damage.json(groups), "groups.json")


def test_halo_matrices(fuzz):
    texts = [",0,1,2\n0,0,5,0\n1,1,0,20\n2,0,7,0\n", "0 1\n1 0\n", 'Halo\n\n;a;b\na;0;"2,0"\nb;1e2;0\n']
    fuzz(read_halo_matrix, lambda damage: damage.text(*texts), "halo.csv")
