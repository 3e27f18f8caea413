"""GPU clusters: nodes with a scale-up network and NICs, on a fabric that is sized from its switches' ports."""
