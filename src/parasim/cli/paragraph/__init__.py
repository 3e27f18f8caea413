"""ParaGraph's programs under their own names, with their flags and arguments."""
