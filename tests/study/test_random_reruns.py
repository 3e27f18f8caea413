"""Random edits to a study's inputs and stored files, each followed by the real workflow.

PARASIM_RERUNS=100 makes that many rounds, from a new seed.
"""

import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from reruns import DAMAGES, FOLDER, INPUTS, TABLE, planned, replace_content, run_every_job, write_input

from parasim.io.resources import packaged
from parasim.study import layout
from parasim.study.results import seals

ROUNDS = int(os.environ.get("PARASIM_RERUNS", "0"))
STORED = [
    "results/s/results.csv",
    "results/s/*",
    "results/.cache/rows/*",
    "results/.cache/points/*/*",
    "results/**/.seals/*",
    "results/index.html",
    "graphs/generated/*/*",
    "*_configs/generated/*",
]
OWN_FILES = [FOLDER / "notes.txt", FOLDER / "figure9.png"]

DAMAGE = st.tuples(
    st.sampled_from(STORED), st.integers(0, 99), st.sampled_from([*DAMAGES, "older copy"]), st.booleans()
)
ROUND = st.fixed_dictionaries(
    {
        "edited": st.sets(st.sampled_from(list(INPUTS)), max_size=3),
        "damages": st.lists(DAMAGE, min_size=1, max_size=4),
        "keeps_metadata": st.booleans(),
        "inputs_look_old": st.booleans(),
        "target": st.sampled_from([str(TABLE), "s"] if ROUNDS else [str(TABLE)]),  # figures take seconds
    }
)


def snakemake(target):
    command = [sys.executable, "-m", "snakemake", "-s", packaged("Snakefile"), "--cores", "1", target]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def stored(pattern):
    return sorted(path for path in Path().glob(pattern) if path.is_file() and path.name[0] != ".")


def contents(folder):
    """Those with a date in them count by their presence."""
    files = (path for path in folder.iterdir() if path.is_file() and path not in OWN_FILES)
    return {path.name: path.suffix in (".json", ".jsonl", ".html") or path.read_bytes() for path in files}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
def test_each_rerun_gives_what_a_fresh_folder_does(folder, tmp_path):
    """The rounds build on each other in one folder, so Hypothesis cannot shrink a failure: see what it printed."""
    versions, copies = dict.fromkeys(INPUTS, 0), {}

    def fill(with_figures):
        for name, version in versions.items():
            write_input(name, version)
        run_every_job(with_figures)

    fill(with_figures=True)
    for path in OWN_FILES:
        path.write_text("mine")

    @settings(
        max_examples=ROUNDS or 3,
        derandomize=not ROUNDS,
        deadline=None,
        database=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(ROUND)
    @example(
        {
            "edited": {"lib/lazy.py", layout.CONFIG},
            "damages": [("*_configs/generated/*", 0, "truncated", True)],
            "keeps_metadata": False,
            "inputs_look_old": True,
            "target": str(TABLE),
        }
    )
    def one_round(steps):
        print(steps)
        for path in (path for pattern in STORED for path in stored(pattern)):
            copies.setdefault(path, {})[path.read_bytes()] = None
        for name in steps["edited"]:
            versions[name] ^= 1
            write_input(name, versions[name])
            for path in Path().glob(name.replace("%d", "*")) if steps["inputs_look_old"] else []:
                os.utime(path, (1e9, 1e9))
        for pattern, number, damage, keep_time in steps["damages"]:
            if files := [path for path in stored(pattern) if path not in OWN_FILES]:
                path = files[number % len(files)]
                content = (
                    DAMAGES[damage](path.read_bytes()) if damage in DAMAGES else next(iter(copies[path]))
                )
                replace_content(path, content, keep_time)
        if not steps["keeps_metadata"]:
            shutil.rmtree(".snakemake", ignore_errors=True)

        snakemake(steps["target"])

        is_whole, ours, forced = steps["target"] == "s", contents(FOLDER), planned()[1]
        with chdir(mkdtemp(dir=tmp_path)):
            fill(with_figures=is_whole)
            fresh = contents(FOLDER)
        assert ours[TABLE.name] == fresh[TABLE.name]
        assert not any(seals.is_intact(file) for file in forced if Path(file).parent == FOLDER)
        assert not (versions[layout.CONFIG] and seals.is_intact(FOLDER / "collectives.txt"))
        assert not is_whole or (fresh.items() <= ours.items() and not forced)
        assert [path.read_text() for path in OWN_FILES] == ["mine", "mine"]

    one_round()
