"""A node's side of a run: execute it in a scratch home, and report what its folder gains."""

import os
import pickle
import re
import shutil
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray

from lightgntk_core.disk import ownership
from lightgntk_core.disk.atomic import SCRATCH, write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.execution.cluster.inputs import Inputs
from lightgntk_core.execution.jobs import PlugIns, work
from lightgntk_core.version import VERSION, stages
from lightgntk_core.workspace.runs import Run

News = tuple[dict[str, Any], dict[str, bytes]]
"""A run's status, and the files that it has written since the last news."""
RELEASE = f"LightGNTK {VERSION} (stages {stages()})"
TICK = 0.25
_HOME = os.environ.get("LIGHTGNTK_HOME") or "~/.cache/lightgntk"
_CACHE = os.environ.get("LIGHTGNTK_CACHE") or Path(_HOME, "cache")
_KEPT = Path(_CACHE, socket.gethostname()).expanduser().resolve()
"""Outlives a run: the stage cache and the shipped files. Nodes may share a user's home folder."""


def require(wanted: str, found: str, host: str) -> None:
    if found != wanted:
        raise UserError(
            f"The Ray node {host} has {found}, and this machine has {wanted}. "
            "Install the same version on every node."
        )


def compute(
    release: str,
    kind: str,
    name: str,
    record: dict[str, Any],
    inputs: Inputs,
    threads: int,
    pickled_plug_ins: bytes,
) -> Iterator[News]:
    require(release, RELEASE, socket.gethostname())
    yield {"state": "running"}, {}
    if not ray.get_gpu_ids():  # Or `auto` would take a GPU that Ray has not given it.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    import torch

    torch.set_num_threads(threads)
    try:
        plug_ins = pickle.loads(pickled_plug_ins)
    except ImportError as error:
        raise UserError(
            f"The Ray node {socket.gethostname()} cannot load the plug-in: {error}. "
            "Install what the plug-in imports on every node."
        ) from None
    with TemporaryDirectory(prefix="lightgntk-") as home:
        _move_in(Path(home), inputs)
        run = Run(Path(home, "workspace", kind, name))
        run.folder.mkdir(parents=True)
        run.write("run", record)
        run.report("queued")
        yield from _watch(run, plug_ins)


def _move_in(home: Path, inputs: Inputs) -> None:
    """The home holds only this run's files, so a name cannot stand for another's content."""
    shipped = ownership.claim(_KEPT / "shipped", _holds_only_shipped_files)
    for name, (digest, content) in inputs.items():
        if not (shipped / digest).exists():
            write_atomically(shipped / digest, ray.get(content))
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(shipped / digest, home / name)  # The cache may be deleted meanwhile.
    os.environ.update(LIGHTGNTK_HOME=str(home), LIGHTGNTK_CACHE=str(_KEPT), LIGHTGNTK_DATA="")


def _holds_only_shipped_files(folder: Path) -> bool:
    return all(re.fullmatch(f"{ownership.DIGEST}|{SCRATCH}", name) for name in os.listdir(folder))


def _watch(run: Run, plug_ins: PlugIns) -> Iterator[News]:
    worker = threading.Thread(target=work, args=[run.folder, plug_ins], daemon=True)
    worker.start()
    seen: set[tuple[Path, int, int]] = set()
    last, busy = None, True
    while busy:
        worker.join(TICK)
        busy, status = worker.is_alive(), run.read("state")
        outputs = (p for p in run.folder.glob("[!.]*.*") if p.stem not in ("run", "state"))
        now = {(path, path.stat().st_mtime_ns, path.stat().st_size) for path in outputs}
        if status != last or now != seen:
            yield status, {path.name: path.read_bytes() for path, *_ in now - seen}
        last, seen = status, now
