rule aggregate:
    """Gather a study's series in one table."""
    input:
        lambda wildcards: PLAN.series_files(wildcards.study),
    output:
        layout.TABLE,
    params:
        # The set of inputs alone would not show a list that was put in another order.
        order=lambda wildcards: digests.digest(PLAN.series_files(wildcards.study)),
        code=digests.source_digest(digests.TABLE_SOURCES),
    localrule: True
    message:
        "Writing {output}"
    shell:
        "{JOB} aggregate {output:q} {input:q}"
