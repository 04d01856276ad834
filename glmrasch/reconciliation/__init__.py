"""Fit models (1), (2) and (3) apart, and check the relations between them."""
