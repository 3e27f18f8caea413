"""Where does a step of my JAX program, or of my Chakra trace, spend its time?

python examples/program_timeline.py [step.hlo | "trace.%d.et"] [RANKS]

RANKS runs a data-parallel program, or the trace of a single rank, on that many ranks.

JAX writes the file like this, and ParaSim needs no JAX to read it:

    Path("step.hlo").write_text(jax.jit(step).lower(*arguments).compile().as_text())
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import parasim

path = sys.argv[1] if sys.argv[1:] else str(Path(__file__).parents[1] / "graphs" / "sharded_mlp.hlo")

ranks = int(sys.argv[2]) if sys.argv[2:] else None

# HLO holds operations, whose times follow from the processor. A trace holds the times that it measured.
graph = parasim.load(path, processor=None if ".et" in Path(path).suffixes else "H100", ranks=ranks)
# With two GPUs a node, even a small program crosses the network.
cluster = parasim.Cluster(node="dgx-h100", gpus_per_node=2)
explanation = parasim.explain(graph, cluster)

print(f"The step takes {explanation.result.finish_s.max() * 1e6:,.0f} µs. On its critical path:")
longest = explanation.critical_path()[["instruction", "activity", "steps", "share"]].head()
print(longest.to_string(index=False, max_colwidth=60))
explanation.write("timeline")

# Perfetto shows all of it. For a picture of rank 0, draw the same file's slices, whose times are in µs.
events = pd.DataFrame(json.loads(Path("timeline/timeline.json").read_text())["traceEvents"])
pid = next(each.pid for each in events.itertuples() if each.args == {"name": "rank 0"})
figure, axes = plt.subplots(figsize=(9, 2.6), layout="constrained")
tracks = ["compute", "collectives", "sends"]
for row, track in enumerate(tracks):
    slices = events[(events["pid"] == pid) & (events["cat"] == track) & (events["ph"] == "X")]
    axes.broken_barh(slices[["ts", "dur"]].to_numpy(), (row - 0.4, 0.8), color=f"C{row}", ec="black", lw=0.2)
axes.set(yticks=range(3), yticklabels=tracks, ylim=(2.5, -0.5), xlabel="Time (µs)")
axes.set_title(f"Rank 0 of {Path(path).name} on {explanation.result.system}")
figure.savefig("timeline/rank0.png", dpi=150)
print(
    "Open timeline/timeline.json at ui.perfetto.dev. The figures are timeline/rank0.png and timeline/links.png"
)
