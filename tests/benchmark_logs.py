"""Small outputs of benchmarks."""

TIMES = {1024: 10.5, 2**20: 30.25, 2**30: 9000.0}
OSU = "# OSU MPI-CUDA {} Test v7.5\n# Datatype: MPI_CHAR.\n# Size  Avg Latency(us)\n4   2.50\n1024   12.25\n"
SUMMARY = {
    "nccl-bw:x/allreduce_1000000_" + key: value
    for key, value in [("time:0", 10), ("algbw:0", 100), ("busbw:0", 150)]
}


def nccl_log(
    times, hosts="aaaa", name="all_reduce", factor=None, leading="float sum -1", shares=1, check="0"
):
    """The text of a test in nccl-tests' layout, from the times in µs by size."""
    factor = factor or 2 * (len(hosts) - 1) / len(hosts)
    lines = [f"# Collective test starting: {name}_perf"] if name else []
    lines += [
        f"#  Rank {rank:2} Group  0 Pid 7 on {host} device  0 [0000:1b:00] Some GPU"
        for rank, host in enumerate(hosts)
    ]
    lines += ["#   size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong"]
    for size, time in times.items():
        halves = [f"{t:.2f}  {size / t / 1e3:.2f}  {factor * size / t / 1e3:.2f}" for t in (time, 2 * time)]
        lines.append(f"  {size}  {size // 4 // shares}  {leading}  {halves[0]}  0  {halves[1]}  {check}")
    return "\n".join([*lines, "# Avg bus bandwidth    : 1.0", ""])
