rule aggregate:
    """Gather a study's series in one table."""
    input:
        lambda wildcards: PLAN.series_files(wildcards.study),
    output:
        layout.TABLE,
    params:
        recipe=lambda wildcards: PLAN.folder(wildcards.study).table_recipe,
    localrule: True
    message:
        "Writing {output}"
    shell:
        "{JOB} aggregate --recipe {params.recipe} {output:q} {input:q}"
