"""Which points a plot shows, and where. It needs no pandas, so planning checks a plot with the code that draws it."""
