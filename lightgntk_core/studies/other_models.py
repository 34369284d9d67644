"""How a run's set does with models that it was not chosen for. Each score is a stored run."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.ledger import Standing, standings
from lightgntk_core.studies.sweeps.running import complete
from lightgntk_core.studies.sweeps.table import beats
from lightgntk_core.tasks.scores import merit, points, score_text
from lightgntk_core.wording import counted
from lightgntk_core.workspace import library
from lightgntk_core.workspace.result import Result, basis

CLASSICAL, GNNS = ("forest", "logistic"), ("gin", "gcn")
BASELINES = ("random", "whole")
HEADER = ["Model", "This set", "Random", "All the data", "Gap closed"]
QUICK_SIZE, QUICK_VALUES = 150_000, 20_000_000
"""The most nodes and edges, and feature values, over all seeds, that are compared unasked."""


@dataclass(frozen=True)
class ModelScores:
    """One model's runs: on the set, on a random one of its size, and on all the data."""

    model: str
    runs: tuple[Standing, ...]

    @property
    def scores(self) -> list[list[float]]:
        return [each.result.scores if each.result else [] for each in self.runs]

    @property
    def metric(self) -> str:
        return next((each.result.metric for each in self.runs if each.result), "")

    @property
    def gap_closed(self) -> float | None:
        """The percentage of the way from random to all the data, if that is a point or more."""
        if not all(self.scores):
            return None
        ours, random, whole = map(fmean, self.scores)
        is_wide = merit(whole - random, self.metric) >= points(1, random, self.metric)
        return 100 * (ours - random) / (whole - random) if is_wide and whole != random else None

    @property
    def verdict(self) -> str | None:
        """Only a paired test over several seeds can call a set better."""
        ours, random, _ = self.scores
        if not (ours and random):
            return None
        if merit(fmean(ours) - fmean(random), self.metric) <= 0:
            return "no better than random"
        if len(ours) == 1:
            return "ahead of random"
        is_clear = beats(ours, random, self.metric)
        return "better than random" if is_clear else "not clearly better than random"

    def cells(self) -> list[str]:
        scores = [
            score_text(each.result.scores, self.metric) if each.result else each.state
            for each in self.runs
        ]
        scores = ["not run" if text == "missing" else text for text in scores]
        return [self.model, *scores, "–" if self.gap_closed is None else f"{self.gap_closed:.0f}%"]


@dataclass(frozen=True)
class Comparison:
    """A row for the run's own evaluator, and then one for each other model."""

    rows: list[ModelScores]
    seeds: int

    @staticmethod
    def of(result: Result) -> "Comparison":
        """From the runs that are stored so far."""
        planned = plan(result.spec)
        if not basis(library.find(result.spec.dataset)).items() <= result.versions.items():
            raise UserError(
                f"The data or LightGNTK has changed since run {result.run}. Run it again."
            )
        found = standings(spec for specs in planned.values() for spec in specs)
        found[result.spec] = Standing("done", result=result)
        rows, picks = [], [seed.selected for seed in result.seeds]
        for model, specs in planned.items():
            ours, *others = (found[spec] for spec in specs)
            if ours.result and [seed.selected for seed in ours.result.seeds] != picks:
                ours = Standing("failed", error="The method picked another set the second time.")
            rows.append(ModelScores(model, (ours, *others)))
        return Comparison(rows, len(result.seeds))

    @property
    def sentence(self) -> str:
        models: dict[str, list[str]] = {}
        for row in self.rows:
            if row.verdict:
                models.setdefault(row.verdict, []).append(row.model)
        if not models:
            return "This set has not been compared with a random one yet."
        parts = [f"{verdict} with {_joined(names)}" for verdict, names in models.items()]
        sentence = f"Over {counted(self.seeds, 'seed')}, this set is {', and '.join(parts)}"
        if self.seeds == 1:
            return f"{sentence}; it takes more seeds to rule out chance."
        return f"{sentence}."

    @property
    def errors(self) -> list[str]:
        failed = (f"{r.model}: {each.error}" for r in self.rows for each in r.runs if each.error)
        return list(dict.fromkeys(failed))

    def table(self) -> list[list[str]]:
        """The rows under `HEADER`, as text."""
        own, *others = (row.cells() for row in self.rows)
        return [[f"{own[0]} (this run)", *own[1:]], *others]

    def summary(self) -> dict[str, Any]:
        """What `run --compare --json` adds."""
        models = {
            row.model: dict(zip(("scores", *BASELINES), row.scores, strict=True))
            | {"gap_closed": row.gap_closed, "verdict": row.verdict}
            for row in self.rows
        }
        return {"sentence": self.sentence, "models": models, "errors": self.errors}


def plan(spec: Spec) -> dict[str, list[Spec]]:
    """Each model's three runs. Only the evaluator changes, so all share the one cached set."""
    if spec.method in BASELINES:
        raise UserError(f"{spec.method} is what sets are compared with. Choose another method.")
    if spec.size == AUTO:
        raise UserError("Each model would find another size. Compare with a number as the size.")
    suited = evaluators_for(METHODS.known(spec.method), spec.level)
    gnn = [name for name in GNNS if name in suited][:1]
    chosen_for = spec.evaluator, spec.get("learner"), spec.get("inner")
    scored = [spec] + [
        Spec.where_applicable(spec.model_dump() | {"evaluator": name})
        for name in (*CLASSICAL, *gnn)
        if name in suited and name not in chosen_for
    ]
    return {
        each.evaluator: [each, *(rival for rival in each.baselines() if rival.method in BASELINES)]
        for each in scored
    }


def specs_for(spec: Spec) -> list[Spec]:
    """The runs that a comparison adds to the spec's own. The slow ones, on all the data, last."""
    specs = [each for row in plan(spec).values() for each in row][1:]
    return sorted(specs, key=lambda each: each.method == "whole")


def is_quick(spec: Spec, facts: dict[str, int]) -> bool:
    """`facts` are the task's statistics. A plug-in's set is not cached, so it is made each time."""
    size, values = facts["nodes"] + facts["edges"], facts["nodes"] * facts["features"]
    small = size * spec.seeds <= QUICK_SIZE and values * spec.seeds <= QUICK_VALUES
    return small and spec.method not in METHODS.plug_ins


def compare(result: Result, starting: Callable[[Spec], None] = lambda spec: None) -> Comparison:
    """Score a run's set with models that it was not chosen for, beside random and all the data.

    Each score is a stored run, and those that the workspace has already are used again.

    Args:
        result: What `run` returned.
        starting: Is called with the spec of each run that has to be computed.

    Returns:
        Its `sentence` says whether the set beats random, and its `summary()` holds the scores.
    """
    if not isinstance(result, Result):
        raise UserError(f"Give the result that run returned, not a {type(result).__name__}.")
    Comparison.of(result)  # It refuses a result that new runs cannot stand beside.
    complete(specs_for(result.spec), starting)
    return Comparison.of(result)


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
