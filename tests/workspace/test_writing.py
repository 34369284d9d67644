"""A file that is written keeps its place and permissions, and users' text in it stays text."""

import csv
import io
import os
import stat
import zipfile
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import lightgntk_core as lg
from lightgntk_core.disk import atomic
from lightgntk_core.workspace.export import tables
from lightgntk_core.workspace.export.formats import FORMATS
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import network

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")
IDS = ["a", "a\x01", "a\x02", r"a\x01", "a\rb", "a\nb", "a\uffff", "x\r=1+1"]


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_replaced_file_keeps_its_mode_and_its_link(mode, tmp_path):
    weights = lg.pretrain(lg.load("motifs-100"), pretrain_steps=0)
    (target := tmp_path / "private").write_text("old")
    target.chmod(mode)
    (link := tmp_path / "link").symlink_to(target)
    weights.save(link)
    assert link.is_symlink() and target.read_bytes() == weights.to_bytes()
    assert stat.S_IMODE(target.stat().st_mode) == mode


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        atomic.write_atomically(pipe, b"rows")
        assert reader.read() == b"rows" and pipe.is_fifo()


def test_a_cell_with_a_line_break_stays_one_cell():
    cells = ["a\r=1+1", "b\r\n", "c\nd", "e"]
    text = tables.csv(pd.DataFrame({"x\ry": cells, "n": range(4)})).decode()
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert rows == [["x\ry", "n"], *([cell, str(n)] for n, cell in enumerate(cells))]
    assert text.endswith("\ne,3\n")


@pytest.fixture
def picks():
    """Eight picks, whose ids and classes differ only in their control characters."""
    distilled = lg.distill(lg.load("blocks-100"), "random", size=len(IDS))
    classes = [f"c{chr(at + 1)}" for at in range(len(distilled.origin["classes"]))]
    renamed = dict(zip(distilled.ids, IDS, strict=True))
    node_ids = [renamed.get(node, node) for node in distilled.node_ids]
    origin = distilled.origin | {"classes": classes}
    return replace(distilled, ids=IDS, node_ids=node_ids, origin=origin)


def test_exported_tables_read_back_with_the_same_ids(picks):
    def ids_in(data):
        return [row["id"] for row in csv.DictReader(io.StringIO(data.decode(), newline=""))]

    assert ids_in(FORMATS[".csv"].write(picks)) == IDS
    ids = ids_in(zipfile.ZipFile(io.BytesIO(FORMATS[".zip"].write(picks))).read("nodes.csv"))
    assert len(ids) == picks.graph.nodes and set(ids) > set(IDS)


def test_graphml_keeps_distinct_ids_and_classes_distinct(picks):
    graph = nx.read_graphml(io.BytesIO(FORMATS[".graphml"].write(picks)))
    labels = nx.get_node_attributes(graph, "label")
    assert (len(graph), graph.size()) == (picks.graph.nodes, len(picks.graph.edges))
    assert set(labels) == {
        *("a", r"a\x01", "a\rb", "a\nb", "x\r=1+1"),
        *(r"a\x01_", r"a\x02", r"a\uffff"),
    }
    assert len(set(labels.values())) == len(picks.y.unique()) > 1


def test_graphml_keeps_a_return_in_a_label():
    given = network()
    given["nodes"]["label"] = ["a\rb", "a\nb"] * 30
    picks = lg.distill(lg.load(given, ignore="colour"), "random", per_class=1)
    graph = nx.read_graphml(io.BytesIO(FORMATS[".graphml"].write(picks)))
    assert set(nx.get_node_attributes(graph, "label").values()) == {"a\rb", "a\nb"}


@pytest.fixture
def busy(monkeypatch):
    """Makes a method of `Path` fail as on Windows, while another process has the file open."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)

    def refuse(method, times):
        real, refusals = getattr(Path, method), iter(range(times))

        def refusing(path, *arguments, **options):
            if next(refusals, None) is not None:
                raise PermissionError(13, "Access is denied")
            return real(path, *arguments, **options)

        monkeypatch.setattr(Path, method, refusing)

    return refuse


def test_a_run_and_a_page_wait_for_each_other_on_windows(busy):
    run = Run.create(lg.Spec(dataset="digits").model_dump())
    with run.executing():
        busy("replace", 5)
    busy("read_bytes", 5)
    assert run.status() == {"state": "done"}
    busy("unlink", 5)
    run.delete()
    assert not run.folder.exists()


def test_a_reader_that_never_lets_go_costs_only_the_progress(busy):
    run = Run.create(lg.Spec(dataset="digits").model_dump())
    with run.executing():
        busy("replace", atomic.ATTEMPTS)
        run.report("running", stage="load")
        assert run.status() == {"state": "running"}
    assert run.status() == {"state": "done"} and not list(run.folder.glob("*.part"))
