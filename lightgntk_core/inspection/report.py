"""One self-contained page about a run, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from html import escape
from itertools import cycle

from lightgntk_core.errors import UserError
from lightgntk_core.inspection.coverage import stands_for
from lightgntk_core.inspection.grouping import has_classes, value_texts
from lightgntk_core.inspection.headline import (
    ALL_THE_DATA,
    GAP,
    best_sets,
    headline,
    label_rows,
    row_name,
)
from lightgntk_core.inspection.molecule_drawing import HEIGHT, WIDTH, molecule
from lightgntk_core.inspection.worth import committee_measure, meaning_of_worth
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.studies.other_models import HEADER, Comparison
from lightgntk_core.studies.sweeps.ledger import standings
from lightgntk_core.tasks.scores import metric_title, score_text
from lightgntk_core.tasks.targets import hard_labels
from lightgntk_core.wording import counted, printable
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result, basis

MOST_PICKS, MOST_PLOTTED = 200, 12
CLASS = "Class"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#808a9b")
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0 } svg { max-width: 100%; font-size: 13px }
th, td { text-align: left; padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid #ddd }
figure { display: inline-block; vertical-align: top; width: 13rem; margin: .5rem; font-size: 13px }
pre { white-space: pre-wrap; background: #f3f4f6; padding: .75rem } * { overflow-wrap: anywhere }
.best { font-weight: bold }
</style>"""


def page(result: Result, distilled: Distilled, facts: Mapping[str, int]) -> str:
    """`facts` are the task's statistics, or none if its dataset has gone."""
    spec, origin = result.spec, distilled.origin
    title, rivals = f"{spec.dataset} in {counted(len(distilled), 'sample')}", _rivals(result)
    data = (
        f"{spec.dataset} ({result.source or 'source not recorded'}), at {spec.level} level. "
        f"The method {spec.label} made this set with seed {origin['seed']}, and read "
        f"{distilled.labels_read}. It holds {distilled.extent}."
    )
    parts = [_HEAD, _tag("title", title), _tag("h1", title), _tag("p", headline(result, rivals))]
    parts += [*_scores(result, rivals), *_predictions(result, origin["seed"])]
    parts += [_tag("h2", "Data"), _tag("p", data)]
    parts.append(_table(map(str.capitalize, facts), [[f"{n:,}" for n in facts.values()]]))
    if classes := _labels(distilled).get(CLASS):
        parts.append(_table([CLASS, "Samples in the set"], Counter(classes).items()))
    parts += [*_learning_curve(distilled), *_curves(distilled), *_picks(distilled)]
    made = f"Run {result.run}, with LightGNTK {result.versions.get('lightgntk', '')}."
    notes = dict.fromkeys([*distilled.notes, *result.notes])
    details = f"Features: {origin['encoding']}.", *notes, made
    parts += [_tag("h2", "Command"), _tag("pre", spec.command()), "<details>"]
    parts += [
        _tag("summary", "Details"),
        *(_tag("p", each) for each in details),
        "</details></html>",
    ]
    return "\n".join(parts)


def chart(
    series: Mapping[str, Sequence[tuple[float, float]]], x: str, y: str, dots: str = ""
) -> str:
    """An SVG of named series of (x, y) points: lines, but for the one called `dots`."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)

    def place(point: tuple[float, float]) -> str:
        across = (point[0] - min(xs)) / (max(xs) - min(xs) or 1)
        up = (point[1] - min(ys)) / (max(ys) - min(ys) or 1)
        return f"{80 + 440 * across:.1f},{210 - 190 * up:.1f}"

    parts = ['<path d="M70,10V220H530" fill="none" stroke="#999"/>']
    for share in (0, 0.5, 1):
        tick_x, tick_y = (min(each) + share * (max(each) - min(each)) for each in (xs, ys))
        tick_x = round(tick_x) if isinstance(xs[0], int) else float(f"{tick_x:.3g}")
        across = place((tick_x, tick_y)).partition(",")[0]
        parts.append(_tag("text", f"{tick_x:,}", x=across, y=238, text_anchor="middle"))
        parts.append(_tag("text", f"{tick_y:.3g}", x=64, y=214 - 190 * share, text_anchor="end"))
    parts.append(_tag("text", x, x=300, y=258, text_anchor="middle"))
    parts.append(_tag("text", y, transform="translate(14,115) rotate(-90)", text_anchor="middle"))
    for at, ((name, points), colour) in enumerate(zip(series.items(), cycle(COLOURS))):
        line = " ".join(map(place, [points[0], *points]))  # A lone point is then a dot.
        style = {"fill": "none", "stroke": colour, "stroke_width": 2.5, "stroke_linecap": "round"}
        if name == dots:
            marks = "".join(f"M{place(point)}h0" for point in points)
            parts.append(_tag("path", "", d=marks, **style | {"stroke_width": 5, "opacity": 0.6}))
        else:
            parts.append(_tag("polyline", "", points=line, **style))
        parts.append(_tag("text", name, x=540, y=24 + 20 * at, fill=colour))
    return f'<svg role="img" width="700" viewBox="0 0 700 265">{"".join(parts)}</svg>'


def _rivals(result: Result) -> list[Result]:
    """The stored baselines, unless the run's data or code has changed since."""
    with suppress(UserError):
        if basis(library.find(result.spec.dataset)).items() <= result.versions.items():
            return [
                each.result for each in standings(result.spec.baselines()).values() if each.result
            ]
    return []


def _scores(result: Result, rivals: list[Result]) -> Iterator[str]:
    spec, metric, shown = result.spec, result.metric, [result, *rivals]
    yield _tag("h2", f"Test {metric_title(metric)}, over {counted(spec.seeds, 'seed')}")
    names, best = [row_name(each, result) for each in shown], best_sets(shown)
    rows = [
        [n, score_text(r.scores, metric), r.size_text] for n, r in zip(names, shown, strict=True)
    ]
    rows += [[name, score_text(scores, metric), ""] for name, scores in result.references.items()]
    bold = [at for at, each in enumerate(shown) if each.run in best]
    yield _table(["Method", f"With {spec.evaluator}", "Samples"], rows, bold)
    if bold:
        yield _tag("p", "Bold is the best small set.")
    if result.by_label:
        yield _table(["Label", *names], label_rows(shown))
    with suppress(UserError):  # The run is a baseline itself, or its data or code has changed.
        comparison = Comparison.of(result)
        if any(row.verdict for row in comparison.rows):
            yield _tag("p", comparison.sentence)
            ran = zip(comparison.rows, comparison.table(), strict=True)
            yield _table(HEADER, [cells for row, cells in ran if any(row.scores)])
            yield _tag("p", GAP)


def _predictions(result: Result, seed: int) -> Iterator[str]:
    kept = result.seeds[seed - result.spec.seed]
    names = [name for name, values in kept.measured.items() if values][:MOST_PLOTTED]
    if names:
        yield _tag("h2", "Predicted against measured")
    for name in names:
        measured = kept.measured[name]
        series = {
            "test samples": [*zip(measured, kept.predicted[name], strict=True)],
            "a perfect prediction": [(end, end) for end in (min(measured), max(measured))],
        }
        yield chart(series, f"Measured {name}", "Predicted", dots="test samples")


def _learning_curve(distilled: Distilled) -> Iterator[str]:
    if curve := distilled.learning_curve:
        series = {
            distilled.origin["spec"]["method"]: list(zip(curve.sizes, curve.scores, strict=False)),
            "random": list(zip(curve.sizes, curve.random, strict=False)),
            ALL_THE_DATA: [(size, curve.whole) for size in curve.sizes],
        }
        yield _tag("h2", "How small can it be?")
        yield _tag("p", curve.verdict)
        yield chart(series, "Samples", f"Validation {metric_title(curve.metric)}")


def _curves(distilled: Distilled) -> Iterator[str]:
    titles = {
        "merit": f"The committee's {committee_measure(distilled)}",
        "objective": "Objective",
        "loss": "Loss",
        "validation": "Validation score",
    }
    trace, method = distilled.trace, distilled.origin["spec"]["method"]
    names = [name for name in titles if name in trace and len(trace[name])]
    if names:
        yield _tag("h2", "How the set was made")
    for name in names:
        values = trace[name].tolist()
        xs = trace["step"].long().tolist() if "step" in trace else range(1, len(values) + 1)
        points = list(zip(xs, values, strict=False))
        yield chart({method: points}, "Step" if "step" in trace else "Picks", titles[name])


def _picks(distilled: Distilled) -> Iterator[str]:
    if distilled.ids is None:
        return
    extras = distilled.extras
    columns = {"Id": distilled.ids, **_labels(distilled)}
    yield _tag("h2", "The picks, in order")
    if len(distilled) > MOST_PICKS:
        yield _tag("p", f"These are the first {MOST_PICKS}. An export of the set has them all.")
    if "stands_for" in extras:
        columns["Stands for"] = [len(ids) for ids in extras["stands_for"]]
        yield _tag("p", stands_for(has_classes(distilled)))
    if "worth" in extras:
        columns["Worth"] = [f"{worth:.3g}" for worth in extras["worth"]]
        yield _tag("p", meaning_of_worth(distilled))
    rows = list(zip(*columns.values(), strict=True))[:MOST_PICKS]
    if "smiles" not in extras:
        yield _table(columns, rows)
    for smiles, row in zip(extras.get("smiles", ()), rows, strict=False):
        # RDKit's own header names addresses, and SVG within HTML needs none of it.
        shapes = (molecule(smiles) or "").partition("<!-- END OF HEADER -->")[2] or "</svg>"
        picture = f'<svg role="img" viewBox="0 0 {WIDTH} {HEIGHT}">{_tag("title", smiles)}{shapes}'
        about = " · ".join(f"{name} {cell}" for name, cell in zip(columns, row, strict=True))
        yield f"<figure>{picture}{_tag('figcaption', about)}</figure>"


def _labels(distilled: Distilled) -> dict[str, list[str]]:
    """Each sample's class, or its value of each label, by column."""
    names = distilled.origin["classes"]
    if has_classes(distilled):
        return {CLASS: [names[y] for y in hard_labels(distilled.y).tolist()]}
    columns = distilled.y.reshape(len(distilled), -1).T
    return {f"Label {name}": value_texts(y) for name, y in zip(names, columns, strict=True)}


def _table(
    header: Iterable[str], rows: Iterable[Iterable[object]], bold: Sequence[int] = ()
) -> str:
    lines = [f"<tr>{''.join(_tag('th', name) for name in header)}</tr>"]
    for at, row in enumerate(rows):
        start = '<tr class="best">' if at in bold else "<tr>"
        lines.append(f"{start}{''.join(_tag('td', cell) for cell in row)}</tr>")
    return f"<table>{''.join(lines)}</table>"


def _tag(name: str, text: object, **attributes: object) -> str:
    """All text enters the page here, and is escaped."""
    given = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name}{given}>{escape(printable(str(text)))}</{name}>"
