rule aggregate:
    """Gather a study's points in one table, once those that were not stored are simulated."""
    input:
        lambda wildcards: PLAN.table_order(wildcards.study).inputs,
    output:
        table=layout.TABLE,
        rows=layout.ROWS,
    params:
        order=lambda wildcards: PLAN.table_order(wildcards.study).name,
        recipe=lambda wildcards: PLAN.folder(wildcards.study).table_recipe,
    localrule: True
    message:
        "Writing {output.table}"
    shell:
        "{JOB} aggregate --recipe {params.recipe} {params.order} {output.table:q}"
