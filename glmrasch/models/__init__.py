"""The Rasch model and paired comparisons, their results, and what is computed from those."""
