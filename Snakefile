# ParaSim's workflow. `snakemake --cores N STUDY` fills results/STUDY/; the studies are in config/config.yaml.
from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/cluster.smk"
include: "workflow/rules/download.smk"
include: "workflow/rules/graphs.smk"
include: "workflow/rules/configs.smk"
include: "workflow/rules/translate.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/plot.smk"
include: "workflow/rules/tune.smk"
include: "workflow/rules/validation.smk"
include: "workflow/rules/targets.smk"


# Snakemake forgets a default target that an included file names.
rule all:
    """Every study of the config, and their index."""
    default_target: True
    input:
        layout.INDEX,
        available_targets,
