rule compile_kernels:
    """Compile an engine once, or each of the first jobs would."""
    output:
        touch(layout.KERNELS),
    wildcard_constraints:
        code=r"\w+",
    priority: PREPARE_PRIORITY + 1
    message:
        "Compiling the {wildcards.engine} engine"
    shell:
        "{JOB} compile {wildcards.engine:q}"


rule simulate:
    """Simulate the points of a series that are not stored yet."""
    input:
        lambda wildcards: PLAN.simulate_inputs(wildcards.name),
    output:
        layout.SERIES,
    params:
        order=lambda wildcards: PLAN.series(wildcards.name).to_json(),
        series=lambda wildcards: str(PLAN.series(wildcards.name).setup),
    resources:
        mem_mb=memory_for(requests.simulate_cost),
        runtime=minutes_for(requests.simulate_cost),
        retries_left=retries_left,
    priority: lambda wildcards: SIMULATE_PRIORITY + longest_first(wildcards)
    message:
        "Simulating {params.series}"
    shell:
        "{JOB} simulate --retries-left {resources.retries_left} {params.order:q} {output:q}"
