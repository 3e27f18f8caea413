"""The machine that a program runs on: ranks, switches, links and routing, in seconds and bytes a second."""
