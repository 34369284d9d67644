"""The release."""

VERSION = "0.1.0"
STAGE_VERSIONS = {"load": 1, "pretrain": 1, "spectra": 1, "kernel": 1, "distill": 1, "evaluate": 2}
"""Raise a stage's version when its output changes. The stages after it follow by their keys."""
