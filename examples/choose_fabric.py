"""Which fabric and which parallel plan suit a model, given what they cost and that links die?

python examples/choose_fabric.py [MODEL GPUS]
"""

import sys

import parasim

model, gpus = sys.argv[1:] or ["mixtral-8x7b", "128"]

# Each fabric gets the plan that is fastest on it without faults. An option that you give here is not searched.
training = {"kind": "train", "model": model, "global_batch": gpus, "context_parallel": 1, "plan": "best"}
cluster = {"node": "dgx-h100", "switch_ports": 32, "placement": "random-nodes"}
# PLACEHOLDERS: round numbers, and no vendor's. Put in your own, and `device` for the GPUs.
prices = {"note": "placeholders", "switch": 10000, "nic": 1000, "copper_link": 100, "optical_link": 2000}
study = {
    "title": f"Training {model} on {gpus} H100 GPUs",
    "workloads": training,
    "ranks": gpus,
    "systems": [
        {"name": "rail", **cluster},
        {"name": "leaf-spine", **cluster, "fabric": "leaf-spine", "oversubscription": [1, 3]},
    ],
    "faults": [[], {"random_links": 0.1, "share": 0}],  # none, or a tenth of the links between switches dead
    "seeds": [1, 2, 3],  # each draws other nodes and links
    "prices": prices,
    "plots": {"x": "cost", "y": "tokens_per_s", "series": ["system", "oversubscription"], "panels": "faults"},
}
table = parasim.run_study(study, name="choose_fabric")

fabric = ["cost", "system_name", "oversubscription"]
print("Seconds a step, as the mean over seeds")
print(table.pivot_table("step_s", index=fabric, columns="faults").round(3))
for (_, name, oversubscription), plan in table.groupby(fabric)["plan_used"].first().items():
    print(f"The plan on {name}, {oversubscription}:1, is {plan}")
print(f"The figure is {table.attrs['folder']}/figure1.png. report.html names the cheapest of the fast")
