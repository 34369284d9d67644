"""Specs, the pipeline and the executor."""
