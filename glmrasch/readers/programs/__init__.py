"""Other programs' output → labelled estimates. No statistics."""
