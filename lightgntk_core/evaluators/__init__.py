"""Evaluators train a model on a distilled set, and score it on the real data."""
