"""Time writing and reading graph files of about 10 MB of text: python scripts/benchmarks/graph_files.py"""

import tempfile
import time
from pathlib import Path

import parasim
from parasim.graph.builder import Builder
from parasim.graph.io import read_graph, write_graph
from parasim.graph.ir import Graph


def chain_of_delays() -> Graph:
    """Few bytes an instruction: the slowest kind of text to read."""
    build = Builder()
    delays = []
    for index in range(67_000):
        delays.append(build.instruction(f"op_{index}", "delay", delays[-1:], seconds=1e-6 * index, ops=index))
    return Graph("chain", build.subroutine("main", delays))


def translated_rank() -> Graph:
    ring = {"collective": {"all-reduce": {"algorithm": "bidir-ring"}}}
    return parasim.translate(parasim.workloads.allreduce(1024, 1e6), ring)[0]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for make in (chain_of_delays, translated_rank):
            graph = make()
            for path in (Path(folder, "graph.textproto"), Path(folder, "graph.pb")):
                start = time.process_time()
                write_graph(graph, path)
                written = time.process_time()
                read_graph(path)
                print(
                    f"{make.__name__}, {path.suffix}, {path.stat().st_size / 1e6:.1f} MB: "
                    f"write {written - start:.2f} s, read and check {time.process_time() - written:.2f} s"
                )


if __name__ == "__main__":
    main()
