"""Paired comparisons: the pairwise likelihood on a table of games."""
