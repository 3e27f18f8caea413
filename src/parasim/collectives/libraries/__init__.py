"""Models of the libraries that real machines run, which choose their own algorithms and protocols."""
