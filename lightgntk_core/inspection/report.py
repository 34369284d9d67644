"""One self-contained page about a run, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from html import escape
from itertools import cycle

from lightgntk_core.errors import UserError
from lightgntk_core.inspection.molecule_drawing import HEIGHT, WIDTH, molecule
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.studies.other_models import HEADER, Comparison
from lightgntk_core.studies.sweeps.ledger import standings
from lightgntk_core.tasks.targets import hard_labels
from lightgntk_core.wording import counted, printable
from lightgntk_core.workspace.result import Result, metric_name, score_text

MOST_PICKS = 200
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
</style>"""


def page(result: Result, distilled: Distilled, facts: Mapping[str, int]) -> str:
    """`facts` are the task's statistics, or none if its dataset has gone."""
    spec, origin = result.spec, distilled.origin
    title = f"{spec.dataset} in {counted(len(distilled), 'item')}"
    counts = Counter(_labels(distilled))
    data = (
        f"{spec.dataset} ({result.source or 'source not recorded'}), at {spec.level} level. "
        f"Features: {origin['encoding']}. The method {spec.label} made this set with seed "
        f"{origin['seed']}, and read {distilled.labels_read}. It holds {distilled.extent}."
    )
    parts = [_HEAD, _tag("title", title), _tag("h1", title), _tag("h2", "Data"), _tag("p", data)]
    parts += [_tag("p", note) for note in distilled.notes]
    parts.append(_table(map(str.capitalize, facts), [[f"{n:,}" for n in facts.values()]]))
    parts.append(_table(["Class", "Items in the set"], counts.items()))
    parts += [
        *_scores(result),
        *_learning_curve(distilled),
        *_curves(distilled),
        *_picks(distilled),
    ]
    made = f"Run {result.run}, with LightGNTK {result.versions.get('lightgntk', '')}."
    parts += [_tag("h2", "Command"), _tag("pre", spec.command()), _tag("p", made), "</html>"]
    return "\n".join(parts)


def line_chart(series: Mapping[str, Sequence[tuple[float, float]]], x: str, y: str) -> str:
    """An SVG of named series of (x, y) points, with these titles on its axes. x is a count."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)

    def place(point: tuple[float, float]) -> str:
        across = (point[0] - min(xs)) / (max(xs) - min(xs) or 1)
        up = (point[1] - min(ys)) / (max(ys) - min(ys) or 1)
        return f"{80 + 440 * across:.1f},{210 - 190 * up:.1f}"

    parts = ['<path d="M70,10V220H530" fill="none" stroke="#999"/>']
    for share in (0, 0.5, 1):
        tick_x, tick_y = (min(each) + share * (max(each) - min(each)) for each in (xs, ys))
        across = place((round(tick_x), tick_y)).partition(",")[0]
        parts.append(_tag("text", f"{round(tick_x):,}", x=across, y=238, text_anchor="middle"))
        parts.append(_tag("text", f"{tick_y:.3g}", x=64, y=214 - 190 * share, text_anchor="end"))
    parts.append(_tag("text", x, x=300, y=258, text_anchor="middle"))
    parts.append(_tag("text", y, transform="translate(14,115) rotate(-90)", text_anchor="middle"))
    for at, ((name, points), colour) in enumerate(zip(series.items(), cycle(COLOURS))):
        line = " ".join(map(place, [points[0], *points]))  # A lone point is then a dot.
        style = {"fill": "none", "stroke": colour, "stroke_width": 2.5, "stroke_linecap": "round"}
        parts.append(_tag("polyline", "", points=line, **style))
        parts.append(_tag("text", name, x=540, y=24 + 20 * at, fill=colour))
    return f'<svg role="img" width="700" viewBox="0 0 700 265">{"".join(parts)}</svg>'


def _scores(result: Result) -> Iterator[str]:
    spec, rivals, comparison = result.spec, [], None
    with suppress(UserError):  # The run is a baseline itself, or its data or code has changed.
        comparison = Comparison.of(result)
        rivals = [each.result for each in standings(spec.baselines()).values() if each.result]
    yield _tag("h2", f"Test {metric_name(result.metric)}, over {counted(spec.seeds, 'seed')}")
    rows = [[r.spec.label, score_text(r.scores), f"{r.size:,}"] for r in (result, *rivals)]
    rows += [[name, score_text(scores), ""] for name, scores in result.references.items()]
    yield _table(["Method", f"With {spec.evaluator}", "Items"], rows)
    if comparison and any(row.verdict for row in comparison.rows):
        yield _tag("p", comparison.sentence)
        ran = zip(comparison.rows, comparison.table(), strict=True)
        yield _table(HEADER, [cells for row, cells in ran if any(row.scores)])
        yield _tag("p", "The gap is that from a random set of this size to all the data.")


def _learning_curve(distilled: Distilled) -> Iterator[str]:
    if curve := distilled.learning_curve:
        series = {
            distilled.origin["spec"]["method"]: list(zip(curve.sizes, curve.scores, strict=False)),
            "random": list(zip(curve.sizes, curve.random, strict=False)),
            "all the data": [(size, curve.whole) for size in curve.sizes],
        }
        yield _tag("h2", "How small can it be?")
        yield _tag("p", curve.verdict)
        yield line_chart(series, "Items", "Validation score")


def _curves(distilled: Distilled) -> Iterator[str]:
    titles = {
        "merit": "The committee's correlation",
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
        xs = trace["step"].tolist() if "step" in trace else range(1, len(values) + 1)
        points = list(zip(xs, values, strict=False))
        yield line_chart({method: points}, "Step" if "step" in trace else "Picks", titles[name])


def _picks(distilled: Distilled) -> Iterator[str]:
    if distilled.ids is None:
        return
    extras = distilled.extras
    columns = {"Id": distilled.ids, "Class": _labels(distilled)}
    yield _tag("h2", "The picks, in order")
    if len(distilled) > MOST_PICKS:
        yield _tag("p", f"These are the first {MOST_PICKS}. An export of the set has them all.")
    if "worth" in extras:
        columns["Worth"] = [f"{worth:.3g}" for worth in extras["worth"]]
        columns["Stands for"] = [len(ids) for ids in extras["stands_for"]]
        yield _tag(
            "p",
            "A pick's worth is what it adds to the fit. It stands for the training samples of its "
            "class that are nearer to it than to any other pick.",
        )
    rows = list(zip(*columns.values(), strict=True))[:MOST_PICKS]
    if "smiles" not in extras:
        yield _table(columns, rows)
    for smiles, row in zip(extras.get("smiles", ()), rows, strict=False):
        # RDKit's own header names addresses, and SVG within HTML needs none of it.
        shapes = (molecule(smiles) or "").partition("<!-- END OF HEADER -->")[2] or "</svg>"
        picture = f'<svg role="img" viewBox="0 0 {WIDTH} {HEIGHT}">{_tag("title", smiles)}{shapes}'
        about = " · ".join(f"{name} {cell}" for name, cell in zip(columns, row, strict=True))
        yield f"<figure>{picture}{_tag('figcaption', about)}</figure>"


def _labels(distilled: Distilled) -> list[str]:
    return [distilled.origin["classes"][y] for y in hard_labels(distilled.y).tolist()]


def _table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    lines = ["".join(_tag("th", name) for name in header)]
    lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _tag(name: str, text: object, **attributes: object) -> str:
    """All text enters the page here, and is escaped."""
    given = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name}{given}>{escape(printable(str(text)))}</{name}>"
