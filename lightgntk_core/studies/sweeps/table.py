"""A sweep's results as a table, with the papers' figures beside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.caption import MARKS, caption
from lightgntk_core.studies.sweeps.grid import ROWS, Sweep
from lightgntk_core.studies.sweeps.layout import PROTOCOL, Layout, shown
from lightgntk_core.studies.sweeps.ledger import Standing
from lightgntk_core.studies.sweeps.published import published
from lightgntk_core.tasks.scores import OF_NUMBERS, merit, number_format, spread
from lightgntk_core.wording import counted
from lightgntk_core.workspace.result import FEATURES_ONLY, PHASES


@dataclass(frozen=True)
class Cell:
    """`values` holds one number for each seed, where they are known. `remark` is any caveat.

    `metric` is that of a score, if it is known.
    """

    mean: float | None = None
    std: float | None = None
    values: tuple[float, ...] = ()
    best: bool = False
    mark: str = ""
    remark: str = ""
    metric: str = ""

    @staticmethod
    def of(values: Sequence[float], mark: str = "", remark: str = "", metric: str = "") -> "Cell":
        std = spread([*values]) if len(values) > 1 else None
        return (
            Cell(fmean(values), std, (*values,), False, mark, remark, metric) if values else Cell()
        )

    def text(self, measure: str) -> str:
        if self.mean is None:
            return self.remark
        form = number_format(self.mean, self.metric if measure == "score" else measure)
        if measure in PHASES:
            form = ".2f" if self.mean < 20 else ".0f"
        elif measure in ("mmd", "kl"):
            form = ".4f"
        spread = "" if self.std is None else f" ± {self.std:{form}}"
        remark = self.remark and f" ({self.remark})"
        return f"{self.mean:{form}}{spread}{self.mark}{remark}"


@dataclass(frozen=True)
class Line:
    key: tuple[str, ...]
    measure: str
    cells: dict[str, Cell]
    published: bool = False


@dataclass(frozen=True)
class ScoreTable:
    title: str
    caption: str
    axes: tuple[str, ...]
    columns: list[str]
    lines: list[Line]


def tabulate(sweep: Sweep, standings: Mapping[Spec, Standing]) -> ScoreTable:
    layout, lines, sources = Layout(sweep.cells, sweep.rows), [], set()
    seeds = max(spec.seeds for spec in sweep.cells)
    for row, specs in layout.rows.items():
        key = tuple(map(shown, row))
        for measure in sweep.show:
            ours = {c: _cell(standings[spec], measure, seeds) for c, spec in specs.items()}
            if measure == "score":
                ours |= dict(_references(specs, standings))
            figures = {
                column: published(
                    _counted(spec, standings[spec]),
                    measure,
                    [*layout.varied[spec.method], *layout.axes],
                )
                for column, spec in specs.items()
            }
            theirs = {column: Cell(f.mean, f.std) for column, f in figures.items() if f}
            sources |= {figure.source for figure in figures.values() if figure}
            lines += [Line(key, measure, ours), *[Line(key, measure, theirs, True)] * bool(theirs)]
    if set(sweep.rows) <= {*ROWS}:
        lines += _means(lines)
    rivals = _rivals(layout)
    lines = [_with_winner(line, rivals) for line in lines]
    columns = list(dict.fromkeys([*layout.columns, *(c for line in lines for c in line.cells)]))
    contest = len(rivals) > 1 and "score" in sweep.show
    text = " ".join(caption(sweep, layout, standings, contest, sorted(sources)))
    return ScoreTable(sweep.title, text, sweep.rows, columns, lines)


def beats(ours: Sequence[float], theirs: Sequence[float], metric: str = "accuracy") -> bool:
    """Whether `ours` is better beyond noise: a two-sided paired t-test over the seeds, at 5%."""
    from scipy.special import stdtrit

    gains = [merit(a - b, metric) for a, b in zip(ours, theirs, strict=False)]
    count = len(gains)
    return count > 1 and fmean(gains) > stdtrit(count - 1, 0.975) * spread(gains) / count**0.5


def _counted(spec: Spec, standing: Standing) -> Spec:
    """With a share such as 2.6% as the count that it came to, by which figures are filed."""
    if isinstance(spec.size, str) and spec.size != AUTO and standing.result:
        return spec.model_copy(update={"size": standing.result.size})
    return spec


def _cell(standing: Standing, measure: str, seeds: int) -> Cell:
    if (result := standing.result) is None:
        return Cell(remark=standing.state if standing.run else "not run")
    count = len(result.seeds)
    fewer = counted(count, "seed") * (count < seeds)
    mark = MARKS.get(result.seeds[0].labels_read, "") if measure == "score" else ""
    remarks = [fewer]
    if result.learning_curves:
        remarks.append(f"{result.size_text} items")
        if missed := sum(not curve.found for curve in result.learning_curves):
            remarks.append(f"not within for {counted(missed, 'seed')}")
    values = result.scores if measure == result.metric else result.measured(measure)
    return Cell.of(values, mark, ", ".join(filter(None, remarks)), result.metric)


def _references(
    specs: Mapping[str, Spec], standings: Mapping[Spec, Standing]
) -> Iterator[tuple[str, Cell]]:
    """The scores that came with the row's runs, from the run with the most seeds."""
    for column, spec in sorted(specs.items(), key=lambda item: item[1].seeds):
        if result := standings[spec].result:
            for name, scores in result.references.items():
                if not name.endswith(FEATURES_ONLY):  # It would double the columns.
                    yield name.replace(spec.label, column, 1), Cell.of(scores, metric=result.metric)


def _means(lines: list[Line]) -> Iterator[Line]:
    """Mean scores over the rows that ran, for each column that has all of them.

    There are none of errors, whose units differ, nor of R² beside scores from 0 to 100.
    """
    scores = [line for line in lines if line.measure == "score"]
    metrics = {cell.metric for line in scores for cell in line.cells.values() if cell.values}
    if metrics & {*OF_NUMBERS} and metrics != {"r2"}:
        return
    ran = [line.key for line in scores if any(cell.values for cell in line.cells.values())]
    for theirs in (False, True) * (len(ran) > 1):
        rows = [line.cells for line in scores if line.key in ran and line.published == theirs]
        means = {}
        for column in rows[0] if len(rows) == len(ran) else ():
            cells = [row.get(column, Cell()) for row in rows]
            if len(known := [c.mean for c in cells if c.mean is not None]) == len(rows):
                even = len({len(cell.values) for cell in cells}) == 1
                by_seed = zip(*(cell.values for cell in cells), strict=True) if even else ()
                mark = "".join(dict.fromkeys(cell.mark for cell in cells))
                values = (*map(fmean, by_seed),)
                means[column] = Cell(fmean(known), values=values, mark=mark, metric=cells[0].metric)
        if means:
            yield Line((f"Mean of {len(ran)}", *[""] * (len(ran[0]) - 1)), "score", means, theirs)


def _rivals(layout: Layout) -> list[str]:
    """The columns that compete: none unless they share their data, budget, seeds and evaluator."""
    if any({*PROTOCOL} & {*names} for names in layout.varied.values()):
        return []
    return [*{layout.column(spec) for spec in layout.specs if spec.method != "whole"}]


def _with_winner(line: Line, rivals: list[str]) -> Line:
    cells = {c: cell for c, cell in line.cells.items() if c in rivals and cell.mean is not None}
    if line.published or line.measure != "score" or len(cells) < 2:
        return line
    column = max(cells, key=lambda column: merit(cells[column].mean or 0, cells[column].metric))
    leader = cells.pop(column)
    if not all(beats(leader.values, cell.values, leader.metric) for cell in cells.values()):
        return line
    return replace(line, cells=line.cells | {column: replace(leader, best=True)})
