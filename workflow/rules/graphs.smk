rule build_graphs:
    """Generate or import a batch of graphs, into graphs/generated/."""
    input:
        # Their content is in the order, so their age does not matter.
        ancient(inputs_of_order),
    output:
        temp(touch(layout.GRAPHS_BUILT)),
    params:
        graphs=count_of_points,
    resources:
        retries_left=retries_left,
    priority: PREPARE_PRIORITY
    message:
        "Building {params.graphs} graphs"
    shell:
        "{JOB} build-graphs --retries-left {resources.retries_left} {wildcards.name}"
