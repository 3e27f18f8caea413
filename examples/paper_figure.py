"""What does figure 7a of the ParaGraph paper look like at my sizes?

python examples/paper_figure.py [SIZE]...
"""

import sys

import parasim

sizes = sys.argv[1:] or ["20kB", "75kB", "200kB", "750kB", "2MB"]

# The study `section4_1` draws whatever its sweeps hold, with the paper's values wherever the paper has the point.
# This is its sweep for figure 7a alone. config/config.yaml has those of figures 5, 7b and 8.
study = {
    "figures": "section4_1",
    "sizes": sizes,
    "algorithms": ["ring-2d-grid", "torus-sle", "torus-ile"],
    "sweeps": {"figure7a": {"systems": "torus-4x4c2b4"}},
}
table = parasim.run_study(study, name="my_figure")

print("Mean finish time in µs")
print((1e6 * table.pivot(index="bytes", columns="algorithm", values="finish_mean_s")).round(1))
print(f"The figure is {table.attrs['folder']}/figure7.png")
