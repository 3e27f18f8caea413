"""Does my cluster run as it should, and what would it do with eight times the nodes?

python examples/predict_cluster.py [NODE LOG...]

Each LOG is what nccl-tests printed, such as `all_reduce_perf -b 1K -e 4G -f 4`. Take one on a single node and one
on several, with all their GPUs. NODE is the kind of node, such as dgx-a100.
The sample logs are simulated, not measured.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import parasim

node, *logs = sys.argv[1:] or ["dgx-h100", *sorted(Path(__file__).parent.glob("simulated_*.log"))]


def show(title, comparison):
    errors = comparison.errors[["collective", "ranks", "median_error", "worst_error"]]
    print(title, errors.to_string(index=False, float_format="{:.1%}".format), sep="\n", end="\n\n")


# The check: how far are the logs from a healthy cluster of that kind? The sample's NICs run at half speed.
healthy = parasim.compare(logs, node)
show(f"The logs against a healthy {node}:", healthy)

# Fit the links' rates and latencies to every other size. The errors are then those of the sizes left out.
fitted = parasim.compare(logs, node, calibrate="my_cluster.yaml", hold_out=True)
show("The logs against the fitted cluster, my_cluster.yaml:", fitted)
print(Path("my_cluster.yaml").read_text())

# Predict the largest test. Logs of a few nodes say nothing of the fabric, so state yours.
fabric = {"fabric": "rail", "oversubscription": 1}
largest = fitted.table.loc[fitted.table["ranks"].idxmax()]
same_test = (fitted.table[["source", "collective"]] == largest[["source", "collective"]]).all(axis=1)
test, ranks = fitted.table[same_test], 8 * largest["ranks"]
graphs = [
    parasim.workloads.collective(largest["collective"], ranks=ranks, size=size) for size in test["bytes"]
]
predicted_s = [
    parasim.simulate(graph, "my_cluster.yaml", overrides=fabric).finish_s.max() for graph in graphs
]

prediction = test[["bytes", "measured_s"]].assign(predicted_s=predicted_s)
print(f"The {largest['collective']} as measured on {largest['ranks']} GPUs, and as predicted on {ranks}:")
print(prediction.astype({"bytes": int}).to_string(index=False, float_format="{:.3g}".format))

figure, axes = plt.subplots(layout="constrained")
axes.loglog(test["bytes"], test["measured_s"], "ko", label=f"{largest['ranks']} GPUs, in the log")
axes.loglog(test["bytes"], healthy.table[same_test]["simulated_s"], ":", label=f"a healthy {node}")
axes.loglog(test["bytes"], test["simulated_s"], label="fitted to the logs")
axes.loglog(test["bytes"], predicted_s, label=f"{ranks} GPUs, predicted")
axes.set(
    xlabel="Size (bytes)", ylabel="Time (s)", title=f"{largest['collective']}: {Path(largest['source']).name}"
)
axes.legend()
figure.savefig("predict_cluster.png", dpi=150)
print("The figure is predict_cluster.png")
