"""Studies: from the sweep lists of the config to a table of results."""
