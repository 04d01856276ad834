"""Explain another program's estimates from the numbers, or say why they cannot be."""
