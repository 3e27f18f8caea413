# Send the jobs to SLURM: `parasim run STUDY --profile profiles/slurm`. It needs the extra parasim[slurm].
executor: slurm
jobs: 100 # in the queue at once
local-cores: 2 # tables and figures are made where you start the run
retries: 2 # each with three times the memory and the time
latency-wait: 60 # a shared file system may be slow to show a new file
default-resources:
  # slurm_account: my-project
  # slurm_partition: batch
  # `translate` and `simulate` ask for what their size needs. The other jobs get these.
  mem_mb: 2000 * 3 ** (attempt - 1)
  runtime: 30 * 3 ** (attempt - 1) # minutes
