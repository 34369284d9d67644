"""A table's protocol in words."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from lightgntk_core.methods.base import CHOSE_ON_VALIDATION, FITTED_VALIDATION
from lightgntk_core.pipeline.options import BUDGET
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.grid import Sweep
from lightgntk_core.studies.sweeps.layout import Layout, setting
from lightgntk_core.studies.sweeps.ledger import Standing
from lightgntk_core.tasks.scores import metric_title
from lightgntk_core.workspace.result import OTHER_METRICS, PHASES

T = TypeVar("T")
MARKS = {FITTED_VALIDATION: "†", CHOSE_ON_VALIDATION: "‡"}
_PROTOCOL = {"context": "Context of picks", "pretrain_steps": "Steps of pretraining"}
_LEGEND = {
    "†": "† The method fitted validation labels.",
    "‡": "‡ The method chose its stopping step or settings on validation labels.",
}


_ABOUT = {
    "mmd": "squared MMD between validation and test embeddings",
    "kl": "their KL divergence",
    **{metric: f"test {metric_title(metric)}" for metric in OTHER_METRICS},
}


def caption(
    sweep: Sweep,
    layout: Layout,
    standings: Mapping[Spec, Standing],
    contest: bool,
    sources: list[str],
) -> Iterator[str]:
    fullest = max(sweep.cells, key=lambda spec: spec.seeds)
    results = [result for spec in sweep.cells if (result := standings[spec].result)]
    metrics = _grouped((metric_title(r.metric), r.spec.dataset) for r in results)
    named = [f"{m} ({', '.join(d)})" if len(metrics) > 1 else m for m, d in metrics.items()]
    about = _ABOUT | {"score": f"test {' or '.join(named) or 'score'}"}
    firsts = " or ".join(map(str, sorted({spec.seed for spec in sweep.cells})))
    seeds = f"mean ± standard deviation over {fullest.seeds} seeds, from seed {firsts}"
    phases = ", ".join(measure for measure in sweep.show if measure in PHASES)
    about |= dict.fromkeys(PHASES, f"seconds a seed for {phases}")
    what = ", and ".join(dict.fromkeys(about[measure] for measure in sweep.show))
    yield f"{what[0].upper()}{what[1:]}: {seeds if fullest.seeds > 1 else f'seed {firsts} only'}."
    evaluators, levels = ({*(getattr(s, n) for s in sweep.cells)} for n in ("evaluator", "level"))
    yield f"Level: {', '.join(sorted(levels))}. Evaluator: {', '.join(sorted(evaluators))}."
    yield "Splits are a dataset's own, or else seeded."
    for name, words in _PROTOCOL.items():
        if (value := _throughout(layout, name)) is not None:
            yield f"{words}: {value}."
    for options, where in _grouped(_fixed_options(layout)).items():
        yield f"Options for {', '.join(where)}: {options}."
    if contest and fullest.seeds > 1:
        yield "Bold marks a lead over every other distilled set that ran, by a paired t-test at 5%."
    marks = {MARKS.get(result.seeds[0].labels_read) for result in results}
    yield from (text for mark, text in _LEGEND.items() if mark in marks and "score" in sweep.show)
    if sources:
        yield f"Published figures ({', '.join(sources)}) used other backbones, splits and hardware."
    failures = ((standings[spec].error, spec) for spec in sweep.cells if standings[spec].error)
    for error, specs in _grouped(failures).items():
        one = f"{specs[0].label} on {specs[0].dataset}, {specs[0].budget}. " * (len(specs) == 1)
        yield f"{'Failed' if standings[specs[0]].run else 'Not run'}: {one}{error}"


def _fixed_options(layout: Layout) -> Iterator[tuple[str, str]]:
    """Options that differ from their defaults, yet name no row or column; and where they hold."""
    told = {"dataset", "level", "method", *BUDGET, "evaluator", "seed", "seeds"}
    told |= {name for name in _PROTOCOL if _throughout(layout, name) is not None}
    for spec in layout.specs:
        named = {*told, *layout.axes, *layout.varied[spec.method]}
        if options := [setting(*item) for item in spec.chosen().items() if item[0] not in named]:
            yield ", ".join(options), f"{spec.method} on {spec.dataset}"


def _throughout(layout: Layout, name: str) -> Any:
    """An option's value, if it is the same in every cell that has it."""
    values = {spec.get(name) for spec in layout.specs} - {None}
    return values.pop() if len(values) == 1 else None


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    groups: dict[str, dict[T, None]] = {}
    for key, value in pairs:
        groups.setdefault(key, {})[value] = None
    return {key: list(values) for key, values in groups.items()}
