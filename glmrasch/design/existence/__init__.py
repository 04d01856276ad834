"""Whether finite estimates exist: what is set aside, the conditions on the rest, and refusals."""
