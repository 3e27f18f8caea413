"""The subcommands, in the order of `parasim --help`, which prints these lines without importing them.

The command `some-name` is the click command called `command` in the module `parasim.cli.some_name`.
"""

COMMANDS: dict[str, str] = {
    "convert": "Write a graph in another format.",
    "render": "Draw a graph as a picture.",
}

# What the workflow's rules call. Not listed in the help, and not part of the public interface.
HIDDEN_COMMANDS: list[str] = []

# ParaGraph's programs under their own names, in `parasim.cli.paragraph`.
PARAGRAPH_TOOLS: dict[str, str] = {}
