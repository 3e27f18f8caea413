from parasim.io.resources import MEASURED_COLLECTIVES, MEASURED_STEPS
from parasim.study.digests import COMPARISON_SOURCES, source_digest

TRAINING_RUNS = SETTINGS.value("training_runs")
COMPARISON = f"results/{layout.VALIDATION}/{{table}}"


def measured_table(wildcards):
    if wildcards.table == "collectives":
        return str(MEASURED_COLLECTIVES)
    with plain_errors():
        if not (path := Path(TRAINING_RUNS or MEASURED_STEPS).expanduser()).is_file():
            raise InputError(f"training_runs: there is no file {TRAINING_RUNS}")
    return str(path)


rule compare_with_measured:
    """Simulate a table of measured collectives or training runs, and set the two side by side."""
    input:
        measured_table,
    output:
        multiext(f"{COMPARISON}/", "comparison.csv", "figure1.png", "figure1.pdf"),
        errors=f"{COMPARISON}/errors.txt",
    wildcard_constraints:
        table="collectives|training",
    params:
        parasim=f"{shlex.quote(sys.executable)} -P -m parasim",
        folder=lambda _, output: Path(output.errors).parent,
        sources=lambda _: source_digest(COMPARISON_SOURCES),
    message:
        "Simulating the rows of {input}"
    shell:
        "{params.parasim} compare --output {params.folder:q} -- {input:q} > {output.errors:q} && "
        "echo The comparison is in {params.folder:q} >&2"


def comparisons(*tables):
    return expand(rules.compare_with_measured.output, table=tables)


# A study of that name keeps the target, and gains the user's own runs.
if layout.VALIDATION not in SETTINGS.study_names:

    rule validation:
        """How far simulated collectives and training steps are from measured ones."""
        input:
            comparisons("collectives", "training"),
