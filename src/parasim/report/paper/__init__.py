"""The figures of the ParaGraph paper, with the paper's values."""
