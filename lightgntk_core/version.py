"""The release."""

VERSION = "0.5.0"
STAGE_VERSIONS = {"load": 4, "pretrain": 2, "spectra": 1, "kernel": 2, "distill": 6, "evaluate": 6}
"""Raise a stage's version when its output changes. The stages after it follow by their keys."""
STAGES = ("load", "pretrain", "kernel", "distill", "evaluate")
"""The stages that a run times, each of which has its own stream of random numbers."""


def stages() -> str:
    return ".".join(map(str, STAGE_VERSIONS.values()))
