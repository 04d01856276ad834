"""A sheet → responses: what each row and column is."""
