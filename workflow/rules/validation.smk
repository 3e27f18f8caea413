from parasim.study.digests import COMPARISON_SOURCES, source_digest

TRAINING_RUNS = SETTINGS.value("training_runs")


def training_runs(_):
    with plain_errors():
        if not TRAINING_RUNS:
            raise InputError("validation needs a table of measured runs: add `--config training_runs=RUNS.csv`")
        if not (path := Path(TRAINING_RUNS).expanduser()).is_file():
            raise InputError(f"training_runs: there is no file {TRAINING_RUNS}")
    return str(path)


rule compare_training_runs:
    """Simulate the measured runs of `training_runs`, and set the two side by side."""
    input:
        training_runs,
    output:
        multiext(f"{layout.TRAINING_VALIDATION}/", "comparison.csv", "figure1.png", "figure1.pdf"),
        errors=f"{layout.TRAINING_VALIDATION}/errors.txt",
    params:
        parasim=f"{shlex.quote(sys.executable)} -P -m parasim",
        folder=lambda _, output: Path(output.errors).parent,
        sources=lambda _: source_digest(COMPARISON_SOURCES),
    message:
        "Simulating the runs of {input}"
    shell:
        "{params.parasim} compare --output {params.folder:q} -- {input:q} > {output.errors:q} && "
        "echo The comparison of the training runs is in {params.folder:q} >&2"


# A study of that name keeps the target, and gains the runs.
if layout.VALIDATION not in SETTINGS.study_names:

    rule validation:
        """How far simulated training steps are from measured ones."""
        input:
            rules.compare_training_runs.output,
