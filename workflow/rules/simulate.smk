rule compile_kernels:
    """Compile an engine while graphs are built and translated."""
    output:
        temp(touch(layout.KERNELS_COMPILED)),
    params:
        engine=lambda wildcards: PLAN.order(wildcards.name).series[0].setup.engine,
    priority: PREPARE_PRIORITY + 1
    message:
        "Compiling the {params.engine} engine"
    shell:
        "{JOB} compile {wildcards.name}"


rule simulate:
    """Simulate a batch of points, and store each as it ends."""
    input:
        inputs_of_order,
    output:
        temp(layout.OUTCOMES),
    params:
        points=count_of_points,
    resources:
        mem_mb=memory_for(requests.simulate_cost),
        runtime=minutes_for(requests.simulate_cost),
        retries_left=retries_left,
    priority: lambda wildcards: SIMULATE_PRIORITY + longest_first(wildcards)
    message:
        "Simulating {params.points} points"
    shell:
        "{JOB} simulate --retries-left {resources.retries_left} {wildcards.name} {output:q}"
