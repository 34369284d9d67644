"""A real Ray cluster on loopback, whose nodes can open none of the driver's files."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import psutil
import pytest

import lightgntk_core as lg
from lightgntk_core.errors import UserError
from lightgntk_core.execution import cluster, devices
from lightgntk_core.execution.own_models import store_model
from lightgntk_core.execution.reopening import distilled_set, weights_of
from lightgntk_core.workspace.result import Result
from lightgntk_core.workspace.runs import Run
from tests import plug_ins

ROOT = Path(__file__).parents[2]
MAIN = "from lightgntk_core.cli import main; main()"
QUICK = 'dataset = "motifs-150"\nper_class = 2\npretrain_steps = 3\n'
SETTINGS = {
    "PATH": os.environ["PATH"],
    "PYTHONPATH": str(ROOT),
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray on loopback.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # Or it reports that they are off.
    "RAY_worker_niceness": "0",  # Or the other tests starve the workers.
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_initial_delay_ms": "500",
}
KEEPER = """
import os, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for line in sys.stdin:
    os.environ["LIGHTGNTK_HOME"], gpus = line.split()
    node = cluster.add_node(
        node_ip_address="127.0.0.1", num_gpus=int(gpus), include_dashboard=False, no_monitor=True
    )
    print(cluster.address, node.all_processes["raylet"][0].process.pid, flush=True)
"""
BLINDFOLD = """
import sys

def refuse(event, arguments):
    if event == "open" and str(arguments[0]).startswith({hidden!r}):
        raise PermissionError(f"a node opened {{arguments[0]}}")

sys.addaudithook(refuse)
"""


def until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def process(code, *arguments, **options):
    """Ends with all that it started."""
    command = [sys.executable, "-c", code, *arguments]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, **options) as parent:
        try:
            yield parent
        finally:
            kill(parent)


def kill(parent):
    with suppress(psutil.NoSuchProcess):
        for each in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


class Nodes:
    def __init__(self, folder, keeper, environment):
        self.folder, self.keeper, self.environment = folder, keeper, environment
        self.head = self.add("head", gpus=0)

    def add(self, name, gpus):
        """The new node's raylet, whose children are its workers."""
        print(self.folder / name, gpus, file=self.keeper.stdin, flush=True)
        self.address, pid = self.keeper.stdout.readline().split()
        return psutil.Process(int(pid))

    def driver(self, code, *arguments):
        environment = os.environ | self.environment
        return process(code, *arguments, env=environment, stderr=subprocess.STDOUT)

    def sweep(self, file, before=""):
        return self.driver(f"{before}\n{MAIN}", "sweep", file, "--ray", self.address)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """A head with one CPU. Its sockets need a short path, which pytest's folders are not."""
    with TemporaryDirectory() as name:
        folder, hidden = Path(name), str(tmp_path_factory.getbasetemp())
        (folder / "sitecustomize.py").write_text(BLINDFOLD.format(hidden=hidden))
        # Without this file the head asks cloud metadata services where it is, statistics or not.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        shared = SETTINGS | {"HOME": name, "RAY_TMPDIR": name, "RAY_AUTH_TOKEN": token_hex(16)}
        own = {"PYTHONPATH": f"{ROOT}{os.pathsep}{folder}", "CUDA_VISIBLE_DEVICES": "99"}
        with process(KEEPER, env=shared | own, cwd=folder, stdin=subprocess.PIPE) as keeper:
            yield Nodes(folder, keeper, shared)


def ended(driver, status=0):
    output = driver.communicate(timeout=300)[0]
    assert driver.returncode == status, output
    return output


def grid(folder, text):
    (folder / "grid.toml").write_text(text)
    return folder / "grid.toml"


def pretraining():
    return next((run for run in Run.all() if run.status().get("stage") == "pretrain"), None)


def computing(node):
    for child in node.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if " ".join(child.cmdline()).startswith("ray::compute"):
                return child
    return None


def write_benchmark(folder):
    """Forty paths of three nodes, in the TU format."""
    folder.mkdir(parents=True)
    starts = np.arange(40) * 3 + 1
    edges = np.concatenate([np.c_[starts, starts + 1], np.c_[starts + 1, starts + 2]])
    parts = {
        "A": np.concatenate([edges, edges[:, ::-1]]),
        "graph_indicator": np.arange(120) // 3 + 1,
        "graph_labels": np.arange(40) % 2,
        "node_labels": np.random.default_rng(0).integers(6, size=120),
    }
    for part, values in parts.items():
        np.savetxt(folder / f"{folder.name}_{part}.txt", values, "%d", ", ")


@pytest.mark.slow
def test_a_node_runs_plug_ins_that_only_the_driver_has(nodes, tmp_path, monkeypatch):
    file = grid(
        tmp_path,
        'dataset = "blocks-300"\nmethod = ["odd", "central", "blend"]\nevaluator = "nearest"\n'
        "pretrain_steps = 2\nnoise = 0.5\n",
    )
    with plug_ins.installed(tmp_path, monkeypatch) as site:
        before = f"import sys; sys.path.append({str(site)!r})"
        with nodes.sweep(file, before) as driver:
            ended(driver)
        assert len(runs := Run.all()) == 3
        for there in map(Result.of, runs):
            here = lg.run(lg.Spec(**there.spec.model_dump()))
            assert (there.scores, there.versions) == (here.scores, here.versions)

        (site / "unshipped.py").write_text("def same(value): return value")
        code = plug_ins.CENTRAL.replace("return problem.", "return same(problem).")
        (site / "central.py").write_text(f"from unshipped import same\n{code}")
        with nodes.sweep(file, before) as driver:
            driver.communicate(timeout=300)
        assert "No module named 'unshipped'. Install what" in Run.all()[0].status()["error"]


@pytest.mark.slow
def test_two_nodes_give_the_local_results_though_one_is_killed(nodes, tmp_path, data, home):
    write_benchmark(data / "TUDataset" / "Paths")
    karate = lg.load(nx.karate_club_graph(), label="club", name="karate")
    embeddings = store_model("embeddings", "karate", np.random.default_rng(0).random((34, 4)))
    backbone = store_model("backbone", "karate", lg.pretrain(karate, pretrain_steps=2))
    file = grid(
        tmp_path,
        f"""
        per_class = 2
        device = "cpu"
        grid = [
            {{dataset = "Paths", pretrain_steps = 3, device = "cuda"}},
            {{dataset = "Paths", pretrain_steps = 200, device = "auto"}},
            {{dataset = "Paths", pretrain_steps = 3, seeds = 2}},
            {{dataset = "karate", embeddings = "{embeddings}"}},
            {{dataset = "karate", backbone = "{backbone}"}},
        ]
        """,
    )
    second = nodes.add("second", gpus=1)
    with nodes.sweep(file) as driver:
        doomed = until(lambda: [r for r in Run.all() if r.record["spec"]["device"] == "auto"])[0]
        until(lambda: doomed.status().get("stage") == "pretrain")
        assert computing(second)
        kill(second)
        assert doomed.status()["state"] != "done"
        output = ended(driver)
    runs = Run.all()
    [fake] = [run for run in runs if run.record["spec"]["device"] == "cuda"]
    assert "PyTorch sees no CUDA device" in fake.status()["error"] and "failed" in output
    runs.remove(fake)
    assert [run.status() for run in runs] == [{"state": "done"}] * 4
    shutil.rmtree(home / "cache")
    for run in runs:
        remote = Result.of(run)
        local = lg.run(lg.Spec(**run.record["spec"] | {"device": "cpu"}))
        assert (remote.run, remote.scores, remote.versions) == (
            run.id,
            local.scores,
            local.versions,
        )
        assert remote.summary()["selected"] == local.summary()["selected"]
        assert distilled_set(run).ids == local.seeds[0].selected
        assert set(os.listdir(run.folder)) == set(os.listdir(Run.find(local.run).folder))
    assert weights_of(doomed).facts["seed"] == 0
    assert list(nodes.folder.glob("head/cache/*/stages/cache.db"))


@pytest.mark.slow
def test_a_killed_driver_resumes_and_a_deadly_cell_stops_no_other(nodes, tmp_path):
    file = grid(tmp_path, QUICK.replace("= 3", "= [100000, 99999, 3]"))
    with nodes.sweep(file) as driver:
        deadly = until(pretraining)
        driver.kill()
    assert [run.status() for run in Run.all()] == [{"state": "interrupted"}]
    until(lambda: not computing(nodes.head))
    with nodes.sweep(file) as driver:
        for _ in range(3):
            worker = until(lambda: computing(nodes.head))
            assert deadly.status()["state"] in ("queued", "running")
            worker.kill()
            psutil.wait_procs([worker], 30)
        until(lambda: len(Run.all()) == 2 and Run.all()[0].status()["state"] == "running")
        Run.all()[0].cancel()
        ended(driver)
    assert [run.status()["state"] for run in Run.all()] == ["done", "cancelled", "failed"]
    assert "died 3 times" in deadly.status()["error"]


@pytest.mark.slow
def test_the_apps_workers_use_the_cluster_without_torch(nodes, monkeypatch):
    monkeypatch.setenv(cluster.ADDRESS, nodes.address)
    options = {"dataset": "blocks-300", "per_class": 2}
    run = Run.create(lg.ContinualSpec(**options).model_dump(), "app", "continual")
    refused = Run.create(lg.Spec(**options, device="cuda").model_dump(), "app")
    code = f"""if True:
        import sys, time
        from lightgntk_core.execution.workers import Run, Workers
        workers = Workers()
        workers.resume()
        while Run.find("{run.id}", "continual").status()["state"] in ("queued", "running"):
            time.sleep(0.1)
        print(workers.devices(), "torch" in sys.modules)
    """
    with nodes.driver(code) as driver:
        assert ended(driver) == "['auto', 'cpu'] False\n"
    assert run.status() == {"state": "done"} and run.read("result")["rows"]
    assert "the Ray cluster has no GPU" in refused.status()["error"]


@pytest.mark.slow
def test_another_release_is_refused(nodes, tmp_path):
    older = "from lightgntk_core import version; version.VERSION = '0.0.1'"
    with nodes.sweep(grid(tmp_path, QUICK), older) as driver:
        assert "this machine has LightGNTK 0.0.1" in ended(driver, 2)
    assert not Run.all()


def test_an_address_that_is_not_rays_is_refused(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was left to try it"))
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as web:
        threading.Thread(target=web.handle_request, daemon=True).start()
        with pytest.raises(UserError, match="No Ray cluster answers"):
            cluster.join(address := f"127.0.0.1:{web.server_port}")
    with pytest.raises(UserError, match="No Ray cluster answers.*refused"):
        cluster.join(address)
    with pytest.raises(UserError, match="HOST:PORT"):
        cluster.join("auto")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UserError, match=r"lightgntk\[ray\]"):
        cluster.join(address)


def test_local_workers_name_their_devices_without_torch():
    code = """if True:
        import sys
        from lightgntk_core.execution.workers import Workers
        workers = Workers()
        print(workers.devices())
        workers.slot("auto").found.result()
        shared = workers.slot("cuda") is workers.slot("auto")
        print(workers.devices(), shared, "torch" in sys.modules)
        workers.close()
    """
    with process(code) as server:
        assert ended(server) == f"['auto', 'cpu']\n{devices.available()} True False\n"
