"""Synthetic traffic, as SuperSim's `blast` makes it: every terminal sends at a set rate, whatever arrives."""
