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


def nccl_report(times, hosts="aaaa", gpus=1, time_key="time"):
    """What all_reduce_perf -J writes, for a process on each of `hosts` with so many GPUs."""
    ranks = len(hosts) * gpus

    def half(size, time):
        rate = size / time / 1e3
        shown = time if time_key == "time" else 6.5
        return {time_key: shown, "alg_bw": rate, "bus_bw": rate * 2 * (ranks - 1) / ranks, "nwrong": 0.0}

    devices = [
        {"rank": index * gpus, "group": 0, "hostname": host, "device_info": "Some GPU"}
        for index, host in enumerate(hosts)
    ]
    results = [
        {"size": size, "count": size // 4, "type": "float", "redop": "sum", "root": "    -1"}
        | {"out_of_place": half(size, time), "in_place": half(size, 2 * time)}
        for size, time in times.items()
    ]
    return {
        "args": ["./build/all_reduce_perf", "-J", "out.json"],
        "env": ["TOKEN=hunter2"],
        "nccl_version": 23007,
        "config": {"nthreads": 1, "ngpus": gpus, "devices": devices},
        "results": results,
    }
