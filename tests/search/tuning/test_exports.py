import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from parasim.collectives.policy import read_policy
from parasim.search.tuning.exports import export_policy
from parasim.search.tuning.libraries import LIBRARIES

RULES = [
    (1, 0, "recursive-doubling"),
    (3, 0, "unidir-ring"),
    (3, 1024, "halving-doubling"),
    (3, 4096, "recursive-doubling"),
    (3, 65536, "torus-ile"),
    (5, 0, "unidir-ring"),
]


def body(export):
    return [line for line in export.text.splitlines() if not line.startswith("#")]


def test_ucc_gets_the_settings_that_its_rules_need(policy_file):
    sra = "sra-knomial radix=8 fragment_bytes=64KiB"
    rules = [(1, 0, "recursive-doubling"), (1, 100, sra), (9, 0, "halving-doubling"), (9, 50, sra)]
    export = export_policy(read_policy(policy_file(*rules)), "ucc")
    assert body(export) == [
        "export UCC_TL_UCP_TUNE='allreduce:0-99:[1-8]:@knomial#allreduce:100-inf:[1-8]:@sra_knomial"
        "#allreduce:50-inf:[9-inf]:@sra_knomial'",
        "export UCC_TL_UCP_ALLREDUCE_KN_RADIX='2'",
        "export UCC_TL_UCP_ALLREDUCE_SRA_KN_RADIX='8'",
        "export UCC_TL_UCP_ALLREDUCE_SRA_KN_PIPELINE='thresh=0:fragsize=65536:nfrags=2:pdepth=2:sequential'",
    ]
    assert export.notes == [
        "Left out: halving-doubling for all-reduce, as other rules need ALLREDUCE_SRA_KN_RADIX=8"
    ]


def test_nccl_gets_a_line_for_each_tuned_rank_count(policy_file, cli):
    printed = cli("export-policy", policy_file(*RULES, tuned_ranks=[2, 4, 8]), "nccl")
    assert [line for line in printed.stdout.splitlines() if line[0] != "#"] == [
        "allreduce,0,1023,ring,simple,0,-1,4",
        f"allreduce,0,{2**63 - 1},ring,simple,0,-1,8",
    ]
    assert "Left out: torus-ile for all-reduce, which NCCL does not have" in printed.stderr


def test_nccl_keeps_its_channels_and_is_told_of_the_plugin(policy_file, cli):
    printed = cli("export-policy", policy_file((1, 0, "unidir-ring")), "nccl")
    assert printed.stdout.endswith(f"\nallreduce,0,{2**63 - 1},ring,simple,0,-1,-1\n")
    for text in (printed.stdout, printed.stderr):
        assert "NCCL_TUNER_PLUGIN=" in text and "matches no rule only one channel" in text


def test_no_comment_is_so_long_that_nccls_plugin_reads_its_end_as_a_rule(policy_file):
    policy = read_policy(policy_file((1, 0, "unidir-ring"), tuned_ranks=list(range(8, 1000, 8))))
    assert max(map(len, export_policy(policy, "nccl").text.encode().splitlines())) < 255


def open_mpis_choice(export, ranks, size):
    """Reads a file of one collective as coll_tuned does: the last entry that is not too large, or else the first."""
    numbers = iter(int(word) for line in body(export) for word in line.split("#")[0].split())
    assert (next(numbers), next(numbers)) == (1, 2)
    bands = [
        (next(numbers), [[next(numbers) for _ in range(4)] for _ in range(next(numbers))])
        for _ in range(next(numbers))
    ]
    assert next(numbers, None) is None
    _, rules = max((band for band in bands if band[0] <= ranks), default=bands[0])
    return max(rule for rule in rules if rule[0] <= size)[1]


def test_no_export_governs_rank_counts_beyond_those_tuned(policy_file):
    policy = read_policy(policy_file((1, 0, "unidir-ring"), tuned_ranks=[128]))
    assert body(export_policy(policy, "nccl")) == [f"allreduce,0,{2**63 - 1},ring,simple,0,-1,128"]
    assert body(export_policy(policy, "ucc")) == ["export UCC_TL_UCP_TUNE='allreduce:0-inf:[128-128]:@ring'"]
    export = export_policy(policy, "openmpi")
    assert [open_mpis_choice(export, ranks, 1000) for ranks in (8, 127, 128, 129)] == [0, 0, 4, 0]
    export = export_policy(read_policy(policy_file(*RULES, tuned_ranks=[4, 8])), "openmpi")
    assert [open_mpis_choice(export, ranks, 2000) for ranks in (2, 3, 4, 6, 8, 9)] == [0, 0, 6, 4, 4, 0]


def test_an_export_without_rules_gives_no_advice_on_loading_it(policy_file):
    export = export_policy(read_policy(policy_file((1, 0, "torus-ile"), tuned_ranks=[8])), "openmpi")
    assert (export.rules, export.usage, body(export)) == (0, [], ["0 # collectives"])


def test_open_mpi_is_told_to_do_without_han(policy_file, cli):
    printed = cli("export-policy", policy_file(*RULES), "openmpi")
    assert "--mca coll ^han" in printed.stdout and "--mca coll ^han" in printed.stderr


@pytest.mark.parametrize(
    ("opcode", "labels", "release"),
    [
        ("all-reduce", ["double-binary-tree", "unidir-ring"], "1.8.0"),
        ("all-reduce", ["double-binary-tree", "recursive-doubling"], "1.4.4"),
        ("all-reduce", ["torus-ile", "sra-knomial radix=4"], "1.2.0"),
        ("all-gather", ["direct", "bruck"], "1.5.0"),
        ("reduce", ["binomial-tree"], "1.4.4"),
    ],
)
def test_ucc_is_told_the_least_release_that_its_rules_need(policy_file, opcode, labels, release):
    rules = [(1, 1000 * index, label) for index, label in enumerate(labels)]
    assert (
        f"need UCC {release} or later"
        in export_policy(read_policy(policy_file(*rules, opcode=opcode)), "ucc").text
    )


def test_a_released_policy_is_exported(test_data):
    export = export_policy(read_policy(test_data / "released/policy.json"), "ucc")
    assert body(export)[0] == "export UCC_TL_UCP_TUNE='allreduce:0-46989:[8-8]:@knomial'"


@pytest.mark.parametrize(
    "label",
    [
        "recursive-doubling radix=4",
        "sra-knomial",
        "sra-knomial radix=2 min_fragments=4",
        "bidir-ring",
        "my.py:f",
    ],
)
def test_what_is_only_similar_is_not_open_mpis(label):
    assert LIBRARIES["openmpi"].counterpart(label, "all-reduce") is None
    assert LIBRARIES["openmpi"].counterpart("sra-knomial radix=2", "all-reduce").name == "6"


def is_open_mpi():
    return all(map(shutil.which, ("mpirun", "mpicc", "ompi_info")))


@pytest.mark.skipif(not is_open_mpi(), reason="Open MPI's mpirun and mpicc are not installed")
def test_open_mpi_follows_the_exported_rules(policy_file):
    """The lengths that a rank reduces give the algorithm away."""
    export = export_policy(read_policy(policy_file(*RULES, tuned_ranks=[4])), "openmpi")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)  # mpirun is not for root, so root runs it as nobody
        (folder / "rules").write_text(export.text)
        subprocess.run(["mpicc", Path(__file__).with_name("allreduce.c"), "-o", folder / "run"], check=True)

        def lengths(use_rules):
            settings = {
                "coll": "^han",
                "pml": "ob1",
                "btl": "self,vader",
                "osc": "sm",
                "plm": "isolated",
                "oob_tcp_if_include": "lo",
            }
            settings |= {"btl_vader_single_copy_mechanism": "none", "mpi_yield_when_idle": "1"}
            settings |= {
                "coll_tuned_use_dynamic_rules": use_rules,
                "coll_tuned_dynamic_rules_filename": "rules",
            }
            done = subprocess.run(
                ["mpirun", "--oversubscribe", "-n", "4", "./run", "252", "256", "1020", "1024", "16384"],
                cwd=folder,
                env={"PATH": os.environ["PATH"], "HOME": name, "TMPDIR": name}
                | {f"OMPI_MCA_{key}": value for key, value in settings.items()},
                user="nobody" if os.geteuid() == 0 else None,
                capture_output=True,
                text=True,
                timeout=100,
            )
            assert done.returncode == 0, done.stderr
            return [list(map(int, line.split())) for line in done.stdout.splitlines()]

        ruled, own = lengths("1"), lengths("0")
    ring, halving, doubling = [[63, 63, 63]], [[128, 64], [510, 255]], [[1024, 1024]]
    assert ruled[:4] == ring + halving + doubling != own[:4]
    assert ruled[4] == own[4]  # where the policy has an algorithm that Open MPI lacks
