"""The subcommands, in the order of `parasim --help`, which prints these lines without importing them.

The command `some-name` is the click command called `command` in the module `parasim.cli.some_name`.
"""

_OWN_SECTIONS: dict[str, dict[str, str]] = {
    "Run a study": {
        "init": "Copy the config and the templates here, to edit them.",
        "estimate": "Tell a study's points, time and memory before it runs.",
        "run": "Run a study: simulate its sweep and draw its figures.",
        "report": "Write the pages of finished studies again, and their index.",
    },
    "Get one answer": {
        "simulate": "Simulate a workload on a system.",
        "explain": "Show why: timeline, link loads, split of time and critical path.",
        "plan": "Find the parallel plan with the shortest training step.",
        "compare": "Set a cluster's benchmarks against simulation, and calibrate.",
    },
    "Make and look at workloads and systems": {
        "generate": "Write a generated graph: all-reduce loop, collective, stencil, training.",
        "import": "Turn XLA HLO, a profile or Chakra traces into a graph.",
        "convert": "Write a graph in another format.",
        "inspect": "Tell what a workload or a system holds.",
        "render": "Draw a graph or a system as a picture.",
    },
    "Work on collective algorithms": {
        "check": "Prove that a collective algorithm is correct.",
        "translate": "Expand collectives into messages, and write a graph a rank.",
        "tune": "Learn which algorithm is best where, and write a policy.",
        "export-policy": "Print a policy as rules for Open MPI, UCC or NCCL.",
    },
}
COMMANDS = {name: summary for section in _OWN_SECTIONS.values() for name, summary in section.items()}

# What the workflow's rules call. Not listed in the help, and not part of the public interface.
HIDDEN_COMMANDS: list[str] = ["job"]

# ParaGraph's programs under their own names, in `parasim.cli.paragraph`.
PARAGRAPH_TOOLS: dict[str, str] = {
    "graph_translator": "Write the translated graph of each rank.",
    "graph_converter": "Convert between .pb and .textproto.",
    "graph_data_parallel_extender": "Change the number of ranks.",
    "simulator": "Run one rank's graph, without a network.",
    "supersim": "Run a SuperSim settings file, without SuperSim.",
    "allreduce": "Generate an all-reduce loop.",
    "mkpg_stencil": "Generate a 27-point stencil.",
    "stencil": "The same as mkpg_stencil.",
    "mkss_stencil": "Write a stencil's halo matrix.",
}

SECTIONS = {**_OWN_SECTIONS, "Stand in for ParaGraph's tools and SuperSim": PARAGRAPH_TOOLS}
