"""The figures of any study."""
