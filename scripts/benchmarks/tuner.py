"""How close a tuned policy comes to the best algorithm, on sizes and rank counts that it never simulated."""

import time
from statistics import fmean

import parasim
from parasim.search.tuning.tuner import tune
from parasim.study.config.model import Settings

ALGORITHMS = ["recursive-doubling", "halving-doubling", "bruck", "bidir-ring", "torus-sle", "torus-ile"]
GRID = {
    "systems": "torus-c2b4",
    "ranks": [8, 18, 32, 72, 128],
    "sizes": [2**power for power in range(10, 25)],
    "algorithms": ALGORITHMS,
    "engine": "flow",
}
UNSEEN_RANKS = [12, 16, 24, 40, 50, 64, 96]
UNSEEN_SIZES = [1.5e3, 5e3, 12e3, 25e3, 50e3, 100e3, 200e3, 400e3, 800e3, 3e6, 12e6]


def seconds(algorithm: str, ranks: int, size: float) -> float:
    graph = parasim.workloads.collective("all-reduce", [range(ranks)], size)
    return parasim.simulate(graph, "torus-c2b4", algorithm, engine="flow").finish_s.max()


def main() -> None:
    tuning = tune(Settings.read([], {"tune": GRID}))
    simulations = tuning.simulations["all-reduce"]
    print(f"{len(simulations.rows)} of {simulations.grid} points, {time.process_time():.0f} s of CPU time")
    rules = tuning.policy.collectives["all-reduce"].systems["torus-c2b4"]
    losses, fixed = [], {name: [] for name in ALGORITHMS}
    for ranks in UNSEEN_RANKS:
        for size in UNSEEN_SIZES:
            times = {name: seconds(name, ranks, size) for name in ALGORITHMS}
            losses.append(times[rules.algorithm(ranks, size)] / min(times.values()) - 1)
            for name in ALGORITHMS:
                fixed[name].append(times[name] / min(times.values()) - 1)
        print(f"{ranks} ranks: {fmean(losses[-len(UNSEEN_SIZES) :]):.2%} slower than the best", flush=True)
    print(f"{len(losses)} cases: mean {fmean(losses):.2%}, worst {max(losses):.2%}")
    print(f"the best single algorithm: mean {min(map(fmean, fixed.values())):.2%}")


if __name__ == "__main__":
    main()
