"""Grids of experiments and their tables, for `lightgntk sweep` and the Compare page."""
