"""Compute stored runs: here, in worker processes or on Ray."""
