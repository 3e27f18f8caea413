# Snakemake's options for this workflow. The command line overrides them.
cores: all
scheduler: greedy # the default one solves a linear program before each job
keep-going: true # a job that fails costs none of the others
rerun-incomplete: true # a killed run resumes with the same command
nolock: true # the workflow takes its own lock, which a killed run does not leave behind
quiet: [host, reason] # a reason lists every file of a study
