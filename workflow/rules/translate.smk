rule translate:
    """Lower the collectives of a series' graphs to the sends and receives of every rank."""
    input:
        lambda wildcards: PLAN.translate_inputs(wildcards.name),
    output:
        temp(directory(layout.PROGRAMS)),
    params:
        order=lambda wildcards: PLAN.series(wildcards.name).to_json(),
        series=lambda wildcards: str(PLAN.series(wildcards.name).setup),
    resources:
        mem_mb=memory_for(requests.translate_cost),
        runtime=minutes_for(requests.translate_cost),
        retries_left=retries_left,
    priority: longest_first
    message:
        "Translating {params.series}"
    shell:
        "{JOB} translate {ESTIMATE} --retries-left {resources.retries_left} {params.order:q} {output:q}"
