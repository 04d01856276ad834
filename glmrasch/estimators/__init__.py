"""Arrays in, arrays out: one Newton driver, and one module for each likelihood."""
