"""Where the workflow keeps its files, from the folder in which it runs.

A generated file has the digest of its content in its name, so changed settings never find an old one.
"""

from pathlib import Path

from parasim.io.resources import packaged

CONFIG = "config/config.yaml"
SCHEMA = "workflow/schemas/config.schema.json"
SYSTEM_TEMPLATE = "supersim_configs/system.json.j2"
TRANSLATION_TEMPLATE = "translation_configs/translation.json.j2"

GRAPHS = "graphs/generated/{name}"
HLO_EXAMPLE = "graphs/generated/hlo-examples/{example}"
SYSTEM = "supersim_configs/generated/{name}.json"
TRANSLATION = "translation_configs/generated/{name}.json"

SEALS = ".seals"  # in each folder of stored files

CACHE = "results/.cache"
KERNELS = CACHE + "/kernels/{engine}.{code}"
COMPILED = CACHE + "/compiled"  # stands in for a kernel cache that cannot be written
PROGRAMS = CACHE + "/programs/{name}"
COST = "cost.json"  # beside the programs: the estimate for simulating them
SERIES = CACHE + "/series/{name}.json"
POINTS = CACHE + "/points"
FINISHED = CACHE + "/finished/{study}"
LOCK = CACHE + "/lock"

STUDY = "results/{study}"
TABLE = STUDY + "/results.csv"
SUMMARY = STUDY + "/summary"  # .csv and .png
PAGE, RECORD = "report.html", "run.json"  # in the study's folder
INDEX = "results/index.html"
FAILURES = "failures.txt"  # in the study's folder


def own_or_packaged(relative: str) -> Path:
    """The user's copy of a file that comes with ParaSim, if the folder has one."""
    return Path(relative) if Path(relative).exists() else packaged(relative)
