"""Results and data → text and files. No statistics."""
