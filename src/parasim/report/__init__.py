"""Figures and tables made from the results of a study."""
