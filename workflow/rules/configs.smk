# Planning has filled in the templates to check them, so these jobs need not start Python.
rule render_translation_config:
    """Fill in the Jinja2 template for an algorithm on a grid."""
    output:
        layout.TRANSLATION,
    params:
        text=lambda wildcards: PLAN.config_text(wildcards.name),
    priority: PREPARE_PRIORITY
    localrule: True
    message:
        "Rendering {output}"
    shell:
        "printf %s {params.text:q} > {output:q}"


rule render_supersim_config:
    """Fill in the Jinja2 template for a system, with its overrides and its processor's link speed."""
    output:
        layout.SYSTEM,
    params:
        text=lambda wildcards: PLAN.config_text(wildcards.name),
    priority: PREPARE_PRIORITY
    localrule: True
    message:
        "Rendering {output}"
    shell:
        "printf %s {params.text:q} > {output:q}"
