"""Benchmarks of real clusters: reading them, simulating them, and fitting a system to them."""
