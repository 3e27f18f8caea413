"""Faults: what a user writes, which links and ranks that hits, and the system that is left."""
