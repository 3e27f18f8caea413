"""Searches that run many simulations to choose among designs."""
