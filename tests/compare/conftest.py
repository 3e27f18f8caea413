import pytest


@pytest.fixture
def nccl_log():
    """The text of a test in nccl-tests' layout, from the times in µs by size."""

    def text(
        times, hosts="aaaa", name="all_reduce", factor=None, leading="float sum -1", shares=1, check="0"
    ):
        factor = factor or 2 * (len(hosts) - 1) / len(hosts)
        lines = [f"# Collective test starting: {name}_perf"] if name else []
        lines += [
            f"#  Rank {rank:2} Group  0 Pid 7 on {host} device  0 [0000:1b:00] Some GPU"
            for rank, host in enumerate(hosts)
        ]
        lines += ["#   size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong"]
        for size, time in times.items():
            halves = [
                f"{t:.2f}  {size / t / 1e3:.2f}  {factor * size / t / 1e3:.2f}" for t in (time, 2 * time)
            ]
            lines.append(f"  {size}  {size // 4 // shares}  {leading}  {halves[0]}  0  {halves[1]}  {check}")
        return "\n".join([*lines, "# Avg bus bandwidth    : 1.0", ""])

    return text
