"""The search for the parallel plan with the shortest training step."""
