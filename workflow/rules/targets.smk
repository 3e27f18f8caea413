def study_files(study):
    folder = layout.STUDY.format(study=study)
    tables = [pattern.format(study=study) for pattern in (layout.TABLE, *rules.summarise.output)]
    return [*tables, *(f"{folder}/{file}" for file in FIGURE_SETS[study].files)]


def study_targets(study):
    return [*study_files(study), layout.FINISHED.format(study=study)]


rule conclude:
    """Report a study's warnings, and fail if any of its points did."""
    input:
        series=lambda wildcards: PLAN.series_files(wildcards.study),
        made=lambda wildcards: study_files(wildcards.study),
    output:
        touch(layout.FINISHED),
    params:
        folder=layout.STUDY,
    message:
        "Checking the points of {wildcards.study}"
    shell:
        "{JOB} conclude {params.folder:q} {input.series:q}"


rule all:
    """Every study of the config."""
    default_target: True
    input:
        [study_targets(study) for study in STUDIES],


def refuse_target(wildcards):
    with plain_errors():
        raise unknown("study", wildcards.target, [*SETTINGS.study_names, "all"])


rule unknown_study:
    """Answer a misspelt target with the nearest name."""
    input:
        refuse_target,
    output:
        "{target,[^/.]+}",


for study in STUDIES.values():
    with plain_errors():
        if workflow.is_rule(study.name):
            raise InputError(f"study {study.name!r}: a rule of the workflow has that name. Choose another")

    rule:
        name:
            study.name
        input:
            study_targets(study.folder),
