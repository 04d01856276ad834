"""Files → responses, score tables, or another program's estimates."""
