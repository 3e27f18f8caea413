rule summarise:
    """Summarise a study's finish times over ranks and over seeds."""
    input:
        lambda wildcards: PLAN.series_files(wildcards.study),
    output:
        table=layout.SUMMARY + ".csv",
        figure=layout.SUMMARY + ".png",
    params:
        order=lambda wildcards: digests.digest(PLAN.series_files(wildcards.study)),
        code=digests.source_digest(digests.SUMMARY_SOURCES),
    localrule: True
    message:
        "Writing {output.table}"
    shell:
        "{JOB} summarise {output.table:q} {input:q}"
