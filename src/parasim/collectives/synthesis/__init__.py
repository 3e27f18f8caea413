"""The algorithm `synthesised`, which is written anew for each system."""
