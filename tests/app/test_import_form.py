"""Every role can be set on the Data page, and each question is settled by the control it names."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from lightgntk_app.server import services
from lightgntk_core.datasets.importing.mapping import FILE_ROLES, Mapping, setting
from lightgntk_core.execution.workers import Workers
from lightgntk_core.workspace import imported
from tests.datasets.importing.samples import molecules, network

NODES, EDGES = network().values()
AT = np.arange(60)
RING = np.stack([AT, np.roll(AT, 3)])


@pytest.fixture(autouse=True)
def no_worker_starts(monkeypatch):
    monkeypatch.setattr(services, "workers", Workers)


def encoded(content):
    return content if isinstance(content, bytes) else content.to_csv(index=False).encode()


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, encoded(content))
    return {"all.zip": stream.getvalue()}


def npz(**arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return {"graph.npz": stream.getvalue()}


def uploaded(files):
    app = AppTest.from_file(services.ROOT / "app.py", default_timeout=60)
    app.switch_page("pages/data.py").run()
    files = [(name, encoded(content), "text/plain") for name, content in files.items()]
    return app.file_uploader[0].set_value(files).run()


def controls(block):
    kinds = block.selectbox, block.multiselect, block.number_input, block.checkbox, block.button
    return {each.label: each for kind in kinds for each in kind}


def text(elements):
    return "\n".join(each.value for each in elements).replace("\\", "")


def saved(app):
    assert not app.exception and not text(app.error)
    controls(app)["Save dataset"].click().run()
    return imported.record(imported.names()[0])


def test_every_option_has_the_control_that_messages_name_even_if_nothing_can_be_read():
    app = uploaded({"broken.npz": b"not an archive"})
    named = [setting(option) for option in Mapping.model_fields if option != "files"]
    named += [setting("files", role=role) for role in FILE_ROLES]
    assert app.error and {each.control for each in named} <= {f"“{t}”" for t in controls(app)}


ASKS = {
    "two files claim a role": (
        zipped({"nodes.csv": NODES, "a_edges.csv": EDGES[:30], "b_edges.csv": EDGES}),
        {"File of edges": "b_edges.csv"},
        {"edges": 60},
    ),
    "an unused array": (
        npz(edge_index=RING, y=AT % 3, profile=np.sin(np.outer(AT, [1, 2, 3]))),
        {"File of features": "profile"},
        {"features": 3},
    ),
    "several columns in a file of labels": (
        {"edges.csv": EDGES, "labels.csv": NODES[["id", "colour"]].assign(kind=AT % 3)},
        {"Label": "kind"},
        {"nodes": 60},
    ),
    "two kinds of node": (
        {"ratings.csv": pd.DataFrame({"user_id": AT % 20, "item_id": AT // 2})},
        {"Two kinds of node": True},
        {"nodes": 50},
    ),
    "a first row of counts": (
        {"net.txt": b"61 60\n" + b"".join(b"%d %d\n" % tuple(pair) for pair in RING.T)},
        {"First row is a header": True},
        {"edges": 60},
    ),
}


@pytest.mark.parametrize(("files", "answers", "sizes"), ASKS.values(), ids=ASKS)
def test_the_control_that_a_question_names_is_in_view_and_settles_it(files, answers, sizes):
    app = uploaded(files)
    question = text(app.error)
    named = set(re.findall("“(.*?)”", question))
    folded = {title for fold in app.expander for title in controls(fold)}
    assert answers.keys() <= named <= controls(app).keys() - folded and "--" not in question
    for title, answer in answers.items():
        controls(app)[title].set_value(answer).run()
    assert sizes.items() <= saved(app).statistics.items()


def test_a_split_and_the_columns_of_an_array_can_be_chosen():
    masks = {
        f"{side}_masks": np.stack([at == AT // 20, at == AT // 10 % 4])
        for at, side in enumerate(("train", "val", "test"))
    }
    app = uploaded(npz(edge_index=RING, y=AT % 3, x=np.sin(np.outer(AT, [1, 2, 3])), **masks))
    controls(app)["Split number"].set_value(1)
    controls(app)["Ignored columns"].select("x0")
    controls(app)["Kept columns"].select("x2").run()
    record = saved(app)
    assert record.statistics["features"] == 2 and record.mapping["keep"] == ["x2"]
    assert re.findall(r"\d+", record.split) == ["20", "20", "10"]


def test_the_report_on_three_files_of_molecules():
    table = molecules()
    table.loc[1, "smiles"] = table["smiles"][0]
    table.loc[[10, 11], "label"] = ["?", "tbd"]
    app = uploaded({"train.csv": table[:40], "valid.csv": table[40:50], "test.csv": table[50:]})
    controls(app)["No label is written as"].set_value(["?", "tbd"]).run()
    report = text(app.markdown)
    for words in (
        "[Molecules]]  \n**60**",
        "2 unlabelled molecules",
        "[Atoms]",
        "[Bonds]",
        "Label: column 'label'.",
    ):
        assert words in report
    assert "Unused: 'pIC50'." in report
    assert re.search(rf"Duplicates in rows .*: {re.escape(table['smiles'][0])}", report)


def test_a_damaged_dataset_names_the_button_that_deletes_it():
    app = uploaded({"mols.csv": molecules()})
    saved(app)
    (imported.root() / "mols" / imported.RECORD).write_text("{")
    assert "Delete it with “Delete this dataset”" in text(app.run().error)
    assert "Delete this dataset" in controls(app)


def test_a_number_several_labels_or_none_can_be_chosen():
    table = molecules().assign(toxic=np.where(AT % 7, AT % 2, np.nan))
    app = uploaded({"mols.csv": table})
    assert controls(app)["More labels"].disabled
    controls(app)["Label"].set_value("pIC50").run()
    assert "a number" in text(app.markdown) and "Scored by RMSE" in text(app.caption)
    controls(app)["Label"].set_value("").run()
    assert "Not split until more is labelled" in text(app.caption)
    controls(app)["Label"].set_value("label").run()
    controls(app)["More labels"].select("toxic").run()
    record = saved(app)
    assert (record.kind, record.labels) == ("labels", {"label": 60, "toxic": 51})


@pytest.mark.parametrize(
    ("answers", "words"),
    [({}, "By time"), ({"Split by": "random"}, "5% of"), ({"Edge split": "fold"}, "Your own")],
)
def test_links_are_split_by_time_unless_the_form_says_otherwise(answers, words):
    fold = np.array(["train", "valid", "test"])[(AT // 5 - 9).clip(0)]
    app = uploaded({"net.csv": EDGES[["source", "target"]].assign(year=1950 + AT, fold=fold)})
    for title, answer in answers.items():
        controls(app)[title].set_value(answer).run()
    assert saved(app).split.startswith(words)
