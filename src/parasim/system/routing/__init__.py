"""Routing is two questions: which links may come next (candidates), and which of them is taken (selection)."""
