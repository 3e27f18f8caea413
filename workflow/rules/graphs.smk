rule build_graphs:
    """Generate or import a workload's graphs, one a size."""
    input:
        # Their content is in the output's name, so their age does not matter.
        ancient(lambda wildcards: PLAN.workload_files(wildcards.name)),
    output:
        directory(layout.GRAPHS),
    params:
        order=lambda wildcards: PLAN.graphs_order(wildcards.name),
    priority: PREPARE_PRIORITY
    message:
        "Building {output}"
    shell:
        "{JOB} build-graphs {params.order:q} {output:q}"
