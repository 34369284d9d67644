"""The spec of an experiment, its stages and their cache. It knows no workspace."""
