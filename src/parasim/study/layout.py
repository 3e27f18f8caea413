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
COMPILED = CACHE + "/compiled"  # stands in for a kernel cache that cannot be written
POINTS = CACHE + "/points"
SYNTHESES = CACHE + "/synthesised/{code}"  # the trees and tours of the algorithm `synthesised`
ROWS = CACHE + "/rows/{study}.json"  # the table with its failed points, and more columns
FINDINGS = CACHE + "/findings/{study}.txt"  # for the last lines of a run
FINISHED = CACHE + "/finished/{study}"
LOCK = CACHE + "/lock"

# What the jobs of one run hand each other. A job has the name of its order.
JOBS = CACHE + "/jobs"
ORDER = JOBS + "/{name}.order"
GRAPHS_BUILT = JOBS + "/{name}.graphs"
KERNELS_COMPILED = JOBS + "/{name}.kernels"
PROGRAMS = JOBS + "/{name}.programs"
COSTS = "costs.json"  # among the programs: the estimates for simulating them
OUTCOMES = JOBS + "/{name}.outcomes"

STUDY = "results/{study}"
TABLE = STUDY + "/results.csv"
SUMMARY = STUDY + "/summary"  # .csv and .png
PAGE, RECORD = "report.html", "run.json"  # in the study's folder
INDEX = "results/index.html"
VALIDATION = "validation"
FAILURES = STUDY + "/failures.txt"


def own_or_packaged(relative: str) -> Path:
    """The user's copy of a file that comes with ParaSim, if the folder has one."""
    return Path(relative) if Path(relative).exists() else packaged(relative)
