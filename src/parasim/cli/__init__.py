"""The `parasim` command. A subcommand is a module here with a `command`, and a line in `registry.py`."""

from parasim.cli.group import main

__all__ = ["main"]
