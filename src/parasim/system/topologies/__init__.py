"""Each function here builds the links of one kind of topology, and knows its routing."""
