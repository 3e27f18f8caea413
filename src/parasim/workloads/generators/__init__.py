"""Graphs made from a few numbers."""
