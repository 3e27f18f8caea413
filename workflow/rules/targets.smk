import os


def study_files(study):
    folder = layout.STUDY.format(study=study)
    tables = [pattern.format(study=study) for pattern in (layout.TABLE, *rules.summarise.output)]
    return [*tables, *(f"{folder}/{file}" for file in (*FIGURE_SETS[study].files, layout.PAGE, layout.RECORD))]


def study_targets(study):
    return [*study_files(study), layout.FINISHED.format(study=study)]


rule conclude:
    """Fail if any of a study's points did. The end of the run names them."""
    input:
        lambda wildcards: study_files(wildcards.study),
    output:
        touch(layout.FINISHED),
    params:
        failures=layout.FAILURES,
    localrule: True
    retries: 0
    message:
        "Checking the points of {wildcards.study}"
    shell:
        "test ! -e {params.failures:q}"


def available_targets(_):
    """One study that cannot get its files must not cost the others their index or Snakemake's report."""
    studies = list(STUDIES)
    if workflow.execution_settings is None and any(argument.startswith("--report") for argument in sys.argv):
        studies = [study for study in studies if all(map(os.path.exists, study_files(study)))]
    elif SCHEDULER.runs_jobs and not EXAMPLES_DIR:
        studies = [study for study in studies if RUN.can_download_for(study, EXAMPLES_URL)]
    return [file for study in studies for file in study_targets(study)]


rule list_studies:
    """Ask for the index. The end of the run writes it, so that it is there also if a study fails."""
    localrule: True
    input:
        available_targets,
    output:
        touch(layout.INDEX),


def refuse_target(wildcards):
    with plain_errors():
        raise unknown("study", wildcards.target, dict.fromkeys([*SETTINGS.study_names, layout.VALIDATION, "all"]))


rule unknown_study:
    """Answer a misspelt target with the nearest name."""
    input:
        refuse_target,
    output:
        "{target,[^/.]+}",


for study in STUDIES.values():
    with plain_errors():
        if workflow.is_rule(study.name) or study.name == "all":
            raise InputError(f"study {study.name!r}: a rule of the workflow has that name. Choose another")

    rule:
        name:
            study.name
        input:
            study_targets(study.folder),
            comparisons("training") if study.name == layout.VALIDATION and TRAINING_RUNS else [],
            page=f"{layout.STUDY.format(study=study.folder)}/{layout.PAGE}",
        message:
            "The study is finished. Open {input.page}"
