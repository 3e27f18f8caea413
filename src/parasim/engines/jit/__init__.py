"""How kernels are compiled, and the parts that they all use: random numbers, a heap, pools."""
