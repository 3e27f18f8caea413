rule translate:
    """Lower the collectives of a batch's graphs to the sends and receives of every rank."""
    input:
        inputs_of_order,
    output:
        temp(directory(layout.PROGRAMS)),
    params:
        points=count_of_points,
    resources:
        mem_mb=memory_for(requests.translate_cost),
        runtime=minutes_for(requests.translate_cost),
        retries_left=retries_left,
    priority: longest_first
    message:
        "Translating for {params.points} points"
    shell:
        "{JOB} translate {ESTIMATE} --retries-left {resources.retries_left} {wildcards.name} {output:q}"
