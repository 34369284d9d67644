"""The release."""

VERSION = "0.3.0"
STAGE_VERSIONS = {"load": 2, "pretrain": 1, "spectra": 1, "kernel": 1, "distill": 3, "evaluate": 3}
"""Raise a stage's version when its output changes. The stages after it follow by their keys."""


def stages() -> str:
    return ".".join(map(str, STAGE_VERSIONS.values()))
