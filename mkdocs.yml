site_name: ParaSim
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another host
extra_css: [wrapped-tables.css]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}

nav:
  - Overview: README.md
  - Tutorial: [getting-started.md]
  - How to:
      - studies.md
      - reports.md
      - slurm.md
      - paper.md
      - section4_2.md
      - in-network.md
      - hlo.md
      - chakra.md
      - training.md
      - plans.md
      - clusters.md
      - placement.md
      - compare.md
      - faults.md
      - neighbours.md
      - cost.md
      - traffic.md
      - own-algorithm.md
      - synthesis.md
      - tuning.md
      - explain.md
      - coming-from-paragraph.md
      - supersim.md
  - Reference:
      - Python: reference/python.md
      - Commands: reference/commands.md
      - Config: reference/config.md
      - cli.md
      - systems.md
      - algorithms.md
      - graphs.md
      - bandwidth.md
      - statistics.md
      - quantities.md
      - limits.md
      - glossary.md
  - How it works:
      - engines.md
      - flit-engine.md
      - routers.md
      - flow-engine.md
      - rate-engine.md
      - analytic.md
      - nccl.md
      - alternatives.md
      - architecture.md
