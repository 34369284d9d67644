import os
import shutil
import socket
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from benchmarks.driving import CHROMIUM
from lightgntk_core.datasets import files
from lightgntk_core.execution import loading

# Tests run side by side, so each, with any process that it starts, takes one core.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

DATA = Path(os.environ["LIGHTGNTK_DATA"]).resolve() if os.environ.get("LIGHTGNTK_DATA") else None


def pytest_runtest_setup(item):
    """A test skips where what it needs is missing, except in CI, where it fails."""
    needs = {
        "real_data": DATA and DATA.is_dir(),
        "browser": CHROMIUM,
        "latex": shutil.which("pdflatex"),
    }
    for marker, present in needs.items():
        if item.get_closest_marker(marker) and not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{marker} is not available")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets an empty home, a fixed seed, and no network beyond this machine."""
    monkeypatch.setenv("LIGHTGNTK_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("LIGHTGNTK_CACHE", raising=False)
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(files, "may_download", True)  # A page run in this process turns it off.
    monkeypatch.setattr(loading, "_kept", {})
    torch.manual_seed(0)
    return tmp_path / "home"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """An empty folder in place of the real benchmarks."""
    monkeypatch.setenv("LIGHTGNTK_DATA", str(tmp_path / "data"))
    return tmp_path / "data"
