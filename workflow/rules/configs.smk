rule render_translation_config:
    """Fill in the Jinja2 template for an algorithm on a grid."""
    output:
        layout.TRANSLATION,
    params:
        order=lambda wildcards: PLAN.translation_order(wildcards.name),
    priority: PREPARE_PRIORITY
    localrule: True
    message:
        "Rendering {output}"
    shell:
        "{JOB} render-translation {params.order:q} {output:q}"


rule render_supersim_config:
    """Fill in the Jinja2 template for a system, with its overrides and its processor's link speed."""
    output:
        layout.SYSTEM,
    params:
        order=lambda wildcards: PLAN.system_order(wildcards.name),
    priority: PREPARE_PRIORITY
    localrule: True
    message:
        "Rendering {output}"
    shell:
        "{JOB} render-system {params.order:q} {output:q}"
