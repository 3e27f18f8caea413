"""Algorithm and bus bandwidth as nccl-tests defines them, and the benchmarks' names for the collectives."""

GIGABYTE = 1e9
# Their size is the full vector, of which each rank gives or gets an equal share.
SHARED_OPCODES = frozenset({"all-gather", "reduce-scatter", "all-to-all", "gather", "scatter"})


def bus_factor(opcode: str, ranks: int) -> float:
    """Bus bandwidth over algorithm bandwidth: what the busiest rank must move, for each byte of the vector."""
    if opcode == "all-reduce":
        return 2 * (ranks - 1) / ranks
    return (ranks - 1) / ranks if opcode in SHARED_OPCODES else 1.0


def bandwidths(opcode: str, ranks: int, size: float, seconds: float) -> tuple[float, float]:
    """The algorithm and the bus bandwidth, in GB/s."""
    algorithm = size / seconds / GIGABYTE
    return algorithm, algorithm * bus_factor(opcode, ranks)


def squashed(name: str) -> str:
    """A collective's name as SuperBench spells it: `allreduce` for all-reduce, all_reduce or AllReduce."""
    return "".join(filter(str.isalpha, name.lower()))
