"""Validated responses, their counts by score group, and what has a finite estimate."""
