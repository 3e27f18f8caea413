"""A user's own topology: its files, and the values that its links may have."""
