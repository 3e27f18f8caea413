"""A system in cycles and flits, as the tables of ports and queues that the flit and flow kernels read."""
