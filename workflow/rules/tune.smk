import json

from parasim.study.run.snakemake_glue import config_files


rule tune:
    """Learn a policy. It always runs: the tuner picks its points as it goes, and finds those that are stored."""
    params:
        parasim=f"{shlex.quote(sys.executable)} -P -m parasim",
        files=lambda _: [str(file) for file in config_files(workflow.config_settings)],
        config=lambda _: json.dumps(dict(workflow.config_settings.config)),
    message:
        "Tuning"
    shell:
        "{params.parasim} tune --workflow-config {params.config:q} -- {params.files:q}"
