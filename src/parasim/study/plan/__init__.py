"""From sweep lists to points, and what they will cost."""
