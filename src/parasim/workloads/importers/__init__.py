"""Graphs made from other programs' files."""
