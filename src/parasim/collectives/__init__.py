"""Collective algorithms, each written once as a schedule of messages."""
