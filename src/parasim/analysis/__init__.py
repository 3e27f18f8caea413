"""Looking into one run, and setting runs beside measurements."""
