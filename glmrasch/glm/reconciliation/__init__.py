"""Fit models (1), (2) and (3) apart, check their relations, and verify them independently."""
