"""The graph run time that the engines share, and what turns its state into a Result."""
