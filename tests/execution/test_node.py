"""A Ray node's folders, with no cluster."""

import hashlib
import os
from pathlib import Path

import pytest
import torch

from lightgntk_core.pipeline.cache import StageCache

node = pytest.importorskip("lightgntk_core.execution.cluster.node")


def test_a_node_keeps_its_cache_with_no_link_and_out_of_foreign_folders(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("A required privilege is not held by the client")

    (theirs := tmp_path / "kept/shipped/orders.csv").parent.mkdir(parents=True)
    theirs.write_text("mine")
    monkeypatch.setattr(Path, "symlink_to", refuse)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(node, "_KEPT", tmp_path / "kept")
    monkeypatch.setattr(node.ray, "get", lambda content: content)
    inputs = {"downloads/a": (hashlib.sha256(b"data").hexdigest(), b"data")}
    for name in ("first", "second"):
        node._move_in(tmp_path / name, inputs)
        assert (tmp_path / name / "downloads/a").read_bytes() == b"data"
        assert StageCache(torch.device("cpu")).get(("key",), name.upper)[0] == "FIRST"
    assert list(theirs.parent.iterdir()) == [theirs]
