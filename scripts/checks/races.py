"""Run small random graphs, whose messages race, on the `flit` engine and on the real SuperSim.

    scripts/run python scripts/checks/races.py PATH/supersim [--cases 200] [--seeds 6] [--only 17 40] [--apart]

A case is a graph and a system, both drawn from its number. Its figure is the ranks' mean finish time. The two
agree if their means over the seeds differ by no more than SuperSim's range over the seeds.

With `--apart`, each send waits 2 ps after the rank's previous one, so that no two leave at the same instant.
"""

import argparse
import random
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import parasim
from parasim.graph.builder import Builder
from parasim.graph.ir import Graph, Instruction
from parasim.graph.rank_graphs import RankGraphs
from parasim.system.loading import load_system
from parasim.system.supersim.settings import END_POINT

SYSTEMS = (
    *("singlerouter-3", "singlerouter-4b2", "singlerouter-8", "ring-4", "ring-5b2", "ring-3c2", "mesh-3x2"),
    *("mesh-2x2c2b2", "torus-3x3", "torus-2x2c2b4", "hyperx-3x2", "dragonfly-3x2", "fattree-2x2c2"),
)
SETTINGS = {  # each is changed in a quarter of the cases
    f"{END_POINT}/cores": (2, 4),
    f"{END_POINT}/max_packet_size": (2, 8),
    "/network/router/output_queue_depth": (16, 100),
    "/network/router/transfer_latency": (1, 10),
    "/network/protocol_classes/0/num_vcs": (4,),
    "/network/protocol_classes/0/injection/fixed_msg_vc": (True,),
}
BYTES = (8, 128, 1000, 4000, 10_000, 40_000)
DELAYS_S = (0.0, 1e-8, 1e-7, 1e-7, 5e-7)  # few, so that ranks often act at the same instant
SAME_S = 1e-12  # SuperSim's log has no finer times


def random_graphs(draw: random.Random, ranks: int, apart: bool) -> RankGraphs:
    """All ranks' instructions are drawn in one order and wait only for earlier ones, so none can deadlock."""
    build = Builder()
    programs: list[list[Instruction]] = [[] for _ in range(ranks)]
    pauses: list[list[Instruction]] = [[] for _ in range(ranks)]

    def add(rank: int, opcode: str, **fields: Any) -> None:
        earlier = programs[rank]
        after = draw.sample(earlier[-4:], min(draw.choice((0, 1, 1, 2)), len(earlier)))
        if apart and opcode == "send":
            after += [each for each in earlier if each.opcode == "send"][-1:]
            after = [build.instruction(f"pause_{len(earlier)}", "delay", after, seconds=2 * SAME_S)]
            pauses[rank] += after
        earlier.append(build.instruction(f"{opcode}_{len(earlier)}", opcode, after, **fields))

    for rank in range(ranks):
        add(rank, "delay", seconds=draw.choice(DELAYS_S))
    for tag in range(1, draw.randint(2, 6) * ranks):
        source, target = draw.sample(range(ranks), 2)
        size = draw.choice(BYTES)
        add(source, "send", bytes_in=size, groups=((target,),), tag=tag)
        add(target, "recv", bytes_out=size, groups=((source,),), tag=tag)
        if draw.random() < 0.4:
            add(draw.randrange(ranks), "delay", seconds=draw.choice(DELAYS_S))
    graphs = [
        Graph("race", build.subroutine("main", programs[rank] + pauses[rank]), rank) for rank in range(ranks)
    ]
    return RankGraphs(range(ranks), graphs.__getitem__)


def random_case(number: int, apart: bool = False) -> tuple[RankGraphs, str, dict[str, Any]]:
    draw = random.Random(number)
    system = draw.choice(SYSTEMS)
    overrides = {key: draw.choice(values) for key, values in SETTINGS.items() if draw.random() < 0.25}
    return random_graphs(draw, load_system(system).ranks, apart), system, overrides


def mean_finish_s(number: int, seeds: int, apart: bool, **engine: Any) -> np.ndarray:
    graphs, system, overrides = random_case(number, apart)
    runs = (parasim.simulate(graphs, system, overrides=overrides, seed=1 + n, **engine) for n in range(seeds))
    return np.array([result.finish_s.mean() for result in runs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("supersim", type=Path, help="the SuperSim binary")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the cases to run")
    parser.add_argument("--apart", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of scrambled sends, which both sides have

    errors, outside = [], 0
    for number in arguments.only or range(arguments.cases):
        theirs = mean_finish_s(
            number, arguments.seeds, arguments.apart, engine="supersim", supersim=arguments.supersim
        )
        ours = mean_finish_s(number, arguments.seeds, arguments.apart, engine="flit")
        errors.append(ours.mean() / theirs.mean() - 1)
        if abs(ours.mean() - theirs.mean()) > np.ptp(theirs) + SAME_S:
            outside += 1
            _, system, overrides = random_case(number)
            settings = "".join(f" {Path(key).name}={value}" for key, value in overrides.items())
            spans = (f"{times.min() * 1e9:.1f} to {times.max() * 1e9:.1f} ns" for times in (theirs, ours))
            line = "case {}, {}{}: {:+.1%}. SuperSim {}, ParaSim {}"
            print(line.format(number, system, settings, errors[-1], *spans), flush=True)
    median, most, largest = np.quantile(np.abs(errors), [0.5, 0.9, 1])
    print(
        f"{len(errors) - outside} of {len(errors)} agree. The error is {median:.2%} at the median, "
        f"{most:.2%} at the 90th percentile and {largest:.1%} at the most"
    )


if __name__ == "__main__":
    main()
