"""ParaGraph's hierarchical graphs: the data model, its rules and its files."""
