"""Lowering graphs to the program of all ranks, and exporting that as per-rank graphs."""
