"""Is my all-reduce correct, and at which sizes does it beat the library's?

python examples/own_allreduce.py [RANKS]
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

import parasim
from parasim.collectives import Schedule, block, check, implements

ranks = int(sys.argv[1]) if sys.argv[1:] else 32


@implements("all-reduce")
def two_shot(schedule: Schedule) -> None:
    """Each rank sums one block of the vector, and then hands that sum to all others."""
    me, n = schedule.positions, schedule.n  # `me` is the array 0 to n - 1: each line speaks for all ranks
    others = [(me + distance) % n for distance in range(1, n)]
    summed = [schedule.send(me, other, block(other, of=n), reduce=True) for other in others]
    for other in others:
        schedule.send(me, other, block(me, of=n), after=summed)


# The checker follows each rank's share of each block. Leave out `after=summed`, and it tells what goes wrong.
for count in (2, 3, 7, ranks):
    check(two_shot, "all-reduce", ranks=count)

rivals = {
    "two_shot (ours)": two_shot,
    **{name: name for name in ("torus-ile", "halving-doubling", "bidir-ring")},
}
times_s = pd.DataFrame(columns=list(rivals), dtype=float)
for size in (1e3, 1e4, 1e5, 1e6, 1e7, 1e8):
    graph = parasim.workloads.collective("all-reduce", ranks=ranks, size=size)
    # "torus-c2b4" is a family, which takes its grid from the graph's ranks.
    results = [parasim.simulate(graph, "torus-c2b4", each, engine="flow") for each in rivals.values()]
    times_s.loc[size] = [result.finish_s.max() for result in results]

print(times_s.assign(fastest=times_s.idxmin(axis=1)).to_string(float_format="{:.3g}".format))
axes = times_s.plot(
    loglog=True, style=["o-", "s--", "x:", "^-."], xlabel="Size (bytes)", ylabel="Time of the last rank (s)"
)
axes.set_title(f"All-reduce on {results[0].system}")
plt.savefig("own_allreduce.png", dpi=150)
print("The figure is own_allreduce.png")
