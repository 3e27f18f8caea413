import re
import shlex
import sys
from pathlib import Path

from parasim.errors import InputError, located, unknown
from parasim.report.figure_sets import find_figure_set
from parasim.report.index import write_index
from parasim.study import layout, seals
from parasim.study.dag import Plan
from parasim.study.run import Run
from parasim.study.snakemake_glue import drop_default_rate_limit, exit_quickly, force_files, plain_errors, read_settings

exit_quickly()

with plain_errors():
    SETTINGS = read_settings(workflow.config_settings)
    STUDIES = SETTINGS.studies()
PLAN = Plan(STUDIES, lambda figures: find_figure_set(figures).files, lambda files: force_files(workflow, files))
RUN = Run(PLAN)

# -P keeps a user's own random.py or json.py from standing in for the library's.
JOB = f"{shlex.quote(sys.executable)} -P -m parasim job"

# Preparation goes first, and a translated series is simulated before more programs pile up on disk.
# Within a stage the long series go first, so that no core is left alone with one at the end.
PREPARE_PRIORITY, SIMULATE_PRIORITY = 3, 1


def longest_first(wildcards):
    cost = PLAN.series(wildcards.name).cost
    return cost / (cost + 1e9)


def one_of(names):
    """The regular expression that matches just these names."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    name=r"[\w.-]+",
    study=one_of(STUDIES),


onstart:
    RUN.lock_folder()
    RUN.remove_leftovers()
    drop_default_rate_limit(workflow)


def tidy_up():
    RUN.remove_outdated_figures()
    with plain_errors():
        write_index(Path(layout.INDEX).parent, {folder: study.name for folder, study in STUDIES.items()}, RUN.left_out)
        seals.seal(layout.INDEX)


onsuccess:
    tidy_up()
    RUN.recall_left_out()


onerror:
    tidy_up()
    RUN.recall_failures()
