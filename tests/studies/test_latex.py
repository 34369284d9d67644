"""An exported table compiles with the two packages that the docs name."""

import string
import subprocess

import pytest

import lightgntk_core as lg
from lightgntk_core.studies.sweeps import formats
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.ledger import Standing
from lightgntk_core.studies.sweeps.table import Cell, Line, ScoreTable, tabulate

pytestmark = pytest.mark.latex
AWKWARD = f"{string.punctuation} {''.join(map(chr, range(160, 256)))} λ ≥ “分子” … \x1b\n\n"


def test_tables_compile_whatever_their_text(tmp_path):
    specs = [lg.Spec(dataset="NCI1", level="graph", method=name) for name in ("random", "kidd")]
    with_published = tabulate(Sweep("Scores", (*specs,)), dict.fromkeys(specs, Standing()))
    cells = {AWKWARD: Cell(80.0, 1.0, best=True, mark="†‡"), "other": Cell(remark="failed")}
    lines = [Line((key,), "score", cells) for key in ("[first]", "[second]", AWKWARD)]
    awkward = ScoreTable(AWKWARD, AWKWARD, ("dataset",), [*cells], lines)
    (tmp_path / "tables.tex").write_text(formats.latex([with_published, awkward]), "utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{tables}\end{document}",
        "utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    assert (tmp_path / "paper.pdf").exists()
