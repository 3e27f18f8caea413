"""SuperSim's JSON, in and out. Only this package and the supersim engine look inside it."""
