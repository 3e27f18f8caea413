"""What a study stores: points, tables, and the record of its run."""
