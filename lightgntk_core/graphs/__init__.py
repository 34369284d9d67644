"""Graphs, their features and their hashes. Nothing here knows of labels."""
