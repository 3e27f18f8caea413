rule summarise:
    """Summarise a study's finish times over ranks and over seeds."""
    input:
        layout.ROWS,
    output:
        table=layout.SUMMARY + ".csv",
        figure=layout.SUMMARY + ".png",
    params:
        recipe=lambda wildcards: PLAN.folder(wildcards.study).summary_recipe,
    localrule: True
    message:
        "Writing {output.table}"
    shell:
        "{JOB} summarise --recipe {params.recipe} {output.table:q} {input:q}"
