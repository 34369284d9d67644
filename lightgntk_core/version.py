"""The release."""

VERSION = "0.4.0"
STAGE_VERSIONS = {"load": 2, "pretrain": 1, "spectra": 1, "kernel": 1, "distill": 4, "evaluate": 4}
"""Raise a stage's version when its output changes. The stages after it follow by their keys."""


def stages() -> str:
    return ".".join(map(str, STAGE_VERSIONS.values()))
