"""Tables as Markdown, LaTeX and CSV. Each carries its protocol, and text in it stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lightgntk_core.studies.sweeps.table import Cell, ScoreTable
from lightgntk_core.wording import printable
from lightgntk_core.workspace.export.spreadsheets import inert

_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "–": "--",
    "λ": r"$\lambda$",
    **{special: "\\" + special for special in "&%$#_{}"},
}
_UNSET = re.compile(f"[^ -~{''.join(map(re.escape, _LATEX))}À-ÏÑ-Ýß-ïñ-ýÿ·‘’“”—…]")
"""A character that pdfLaTeX cannot set with no further package."""
_FACTS = ["column", "measure", "source", "mean", "std", "seeds", "best", "mark", "remark"]
_CAPTION = r".* Level: [a-z, ]+\. Evaluator: .*"
_SHAPES = {
    ".md": rf"## .*\n\n(?:\| .* \|\n)+\n{_CAPTION}\n",
    ".tex": (
        rf"\\begin\{{table\*\}}\n\\centering\n\\caption\{{{_CAPTION}\}}\n"
        r"\\resizebox.*\n\\begin\{tabular\}.*\n\\toprule\n.* \\\\\n\\midrule\n(?:.* \\\\\n)*"
        r"\\bottomrule\n\\end\{tabular\}\}\n\\end\{table\*\}\n"
    ),
}
"""Matches one table as `markdown` or `latex` writes it, in every release."""
_LARGEST_BYTES = 2**26


def rows(
    table: ScoreTable,
    escape: Callable[[str], str] = str,
    bold: str = "{}*",
    quiet: str = "{}",
) -> Iterator[list[str]]:
    """The header, then each line, as text. `bold` formats a winner, `quiet` a published line."""
    measured = len({line.measure for line in table.lines}) > 1
    labelled = measured or any(line.published for line in table.lines)
    yield [*map(escape, [*map(str.capitalize, table.axes), *[""] * labelled, *table.columns])]
    previous = None
    for line in table.lines:
        label = ", ".join([line.measure] * measured + ["published"] * line.published) or "ours"
        texts = [escape(label)] * labelled
        for cell in (line.cells.get(column, Cell()) for column in table.columns):
            text = escape(cell.text(line.measure))
            texts.append(bold.format(text) if cell.best else text)
        if line.published:
            texts = [text and quiet.format(text) for text in texts]
        yield [*(escape(part) * (line.key != previous) for part in line.key), *texts]
        previous = line.key


def markdown(tables: Sequence[ScoreTable]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", _one_line(text))

    def one(table: ScoreTable) -> str:
        header, *body = rows(table, escape, "**{}**", "*{}*")
        lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
        return "\n".join([f"## {escape(table.title)}", "", *lines, "", escape(table.caption), ""])

    return "\n".join(map(one, tables))


def latex(tables: Sequence[ScoreTable]) -> str:
    """It needs the booktabs and graphicx packages."""

    def escape(text: str) -> str:
        return _UNSET.sub(_spelt_out, _one_line(text)).translate(str.maketrans(_LATEX))

    def one(table: ScoreTable) -> str:
        cells = list(rows(table, escape, r"\textbf{{{}}}", r"\textit{{{}}}"))
        header, *body = (" & ".join(row) + r" \\" for row in cells)
        alignment = ("c" * len(table.columns)).rjust(len(cells[0]), "l")
        return "\n".join(
            [
                r"\begin{table*}",
                r"\centering",
                rf"\caption{{{escape(table.title)}. {escape(table.caption)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                header,
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table*}",
                "",
            ]
        )

    return "\n".join(map(one, tables))


def tidy_csv(tables: Sequence[ScoreTable]) -> str:
    """One row for each cell, with its numbers unrounded."""
    axes = list(dict.fromkeys(axis for table in tables for axis in table.axes))
    writer = csv.writer(file := io.StringIO())
    writer.writerow(["table", *axes, *_FACTS, "caption"])
    for table in tables:
        for line in table.lines:
            key = dict(zip(table.axes, line.key, strict=True))
            source = "published" if line.published else "ours"
            for column, cell in line.cells.items():
                place = table.title, *map(key.get, axes), column, line.measure, source
                numbers = cell.mean, cell.std, len(cell.values) or None, cell.best
                writer.writerow(
                    map(inert, [*place, *numbers, cell.mark, cell.remark, table.caption])
                )
    return file.getvalue()


FORMATS = {".md": markdown, ".tex": latex, ".csv": tidy_csv}


def is_ours(path: Path) -> bool:
    """Whether a file holds a sweep's tables and nothing else, as a paper that quotes one does."""
    if not path.is_file() or path.stat().st_size > _LARGEST_BYTES:
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    if shape := _SHAPES.get(path.suffix.lower()):
        return bool(re.fullmatch(rf"(?:{shape}\n?)++", text))
    try:
        header, *body = csv.reader(io.StringIO(text))
    except (csv.Error, ValueError):
        return False
    ending = [*_FACTS, "caption"]
    if header[:1] != ["table"] or header[-len(ending) :] != ending:
        return False
    return all(len(row) == len(header) and re.match(_CAPTION, row[-1]) for row in body)


def _spelt_out(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
