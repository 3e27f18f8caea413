"""The mesh of ranks, and a file for each kind of parallelism along its axes."""
