"""The workflow's jobs, and what they need of Snakemake."""
