from parasim.study.plan import requests

# An estimate takes longer than a small translation, so it is made only where the requests count.
ESTIMATE = "--estimate" if workflow.remote_exec or "mem_mb" in workflow.global_resources else "--no-estimate"


def memory_for(cost_of):
    return lambda wildcards, attempt: requests.memory_mb(cost_of(PLAN.order(wildcards.name)), attempt)


def minutes_for(cost_of):
    return lambda wildcards, attempt: requests.minutes(cost_of(PLAN.order(wildcards.name)), attempt)


def retries_left(wildcards, attempt):
    """While there are some, a job that runs out of memory fails. Then only the point does."""
    return max(requests.RETRIES + 1 - attempt, 0) if workflow.remote_exec else 0
