"""XLA's HLO text and its profiles, as graphs."""
