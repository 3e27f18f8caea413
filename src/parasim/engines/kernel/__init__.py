"""What the kernels of all embedded engines share: compilation, random numbers and the graph run time."""
