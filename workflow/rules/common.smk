import re
import shlex
import sys
from pathlib import Path

from parasim.errors import InputError, located, unknown
from parasim.report.figures.figure_sets import find_figure_set
from parasim.report.page.index import write_index
from parasim.study import layout
from parasim.study.plan.estimates import guessed_s
from parasim.study.results import seals
from parasim.study.run.dag import Plan
from parasim.study.run.workflow_run import Run
from parasim.study.run.snakemake_glue import Scheduler
from parasim.study.run.snakemake_glue import drop_default_rate_limit
from parasim.study.run.snakemake_glue import exit_quickly
from parasim.study.run.snakemake_glue import plain_errors
from parasim.study.run.snakemake_glue import read_settings

exit_quickly()

with plain_errors():
    SETTINGS = read_settings(workflow.config_settings)
    STUDIES = SETTINGS.studies()
SCHEDULER = Scheduler(workflow)
PLAN = Plan(STUDIES, SCHEDULER, lambda *figures: find_figure_set(*figures).files)
RUN = Run(PLAN, SCHEDULER)
SCHEDULER.quieten(when_idle=RUN.close)

# -P keeps a user's own random.py or json.py from standing in for the library's.
JOB = f"{shlex.quote(sys.executable)} -P -m parasim job"

# Preparation goes first, and a translated batch is simulated before more programs pile up on disk.
# Within a stage the long jobs go first, so that no core is left alone with one at the end.
PREPARE_PRIORITY, SIMULATE_PRIORITY = 3, 1


def longest_first(wildcards):
    seconds = sum(map(guessed_s, PLAN.order(wildcards.name).points))
    return seconds / (seconds + 1000)


def inputs_of_order(wildcards):
    return PLAN.order(wildcards.name).inputs


def count_of_points(wildcards):
    return len(PLAN.order(wildcards.name).points)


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
    SCHEDULER.watch_for_ctrl_c()
    RUN.show_progress()


def tidy_up():
    RUN.remove_outdated_figures()
    with plain_errors():
        write_index(Path(layout.INDEX).parent, {folder: study.name for folder, study in STUDIES.items()}, RUN.left_out)
        seals.seal(layout.INDEX)


onsuccess:
    tidy_up()
    RUN.close()


onerror:
    tidy_up()
    RUN.close()
    RUN.explain_failure(log)
