"""The library of algorithms. Each writes a schedule for a group of ranks."""
