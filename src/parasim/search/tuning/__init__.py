"""Learning which algorithm to use, and handing that to the communication libraries."""
