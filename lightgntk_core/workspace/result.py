"""What a run measured."""

from statistics import fmean
from typing import Any

from pydantic import BaseModel, ConfigDict

from lightgntk_core.datasets.catalogue import Entry
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.extent import Extent
from lightgntk_core.methods.learning_curve import LearningCurve
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.tasks.scores import OF_CLASSES, OF_NUMBERS, spread
from lightgntk_core.tasks.scores import metric_name as metric_name
from lightgntk_core.tasks.scores import score_text as score_text
from lightgntk_core.version import STAGES, VERSION, stages
from lightgntk_core.workspace import library
from lightgntk_core.workspace.runs import Run

PHASES = {
    "pretraining": ("pretrain",),
    "distilling": ("kernel", "distill"),
    "training": ("evaluate",),
}
OTHER_METRICS = (*OF_CLASSES, *OF_NUMBERS)
MEASURES = ("score", *OTHER_METRICS, *PHASES, "mmd", "kl")
FEATURES_ONLY = "features only"
UNTRAINED, UNTUNED = "best untrained score", "no fine-tuning"
"""The references of a link task that need no label."""
SLIGHT = 0.5
"""A lead of up to this many points over those adds nothing."""


class SeedResult(BaseModel):
    """`references` holds the scores that are shown beside this one, by their row's name.

    `training` is the size of the training split, which the earliest runs did not record.
    `by_label`, `measured` and `predicted` are as in `Evaluation`.
    """

    model_config = ConfigDict(frozen=True)

    seed: int
    data: str
    score: float
    validation: float
    size: int
    training: int | None = None
    extent: Extent | None = None
    selected: list[Any] | None
    seconds: dict[str, float]
    labels_read: str
    notes: list[str]
    references: dict[str, float]
    details: dict[str, float]
    curve: dict[str, list[float]]
    learning_curve: LearningCurve | None = None
    by_label: dict[str, float] = {}
    measured: dict[str, list[float]] = {}
    predicted: dict[str, list[float]] = {}


class Result(BaseModel):
    """What a stored run measured, over its seeds.

    Attributes:
        run: The run's id, which `export` and `predict` take.
        spec: The experiment, with every default filled in.
        metric: The name of what its scores are.
        source: Where the data came from. The earliest runs did not record it.
    """

    model_config = ConfigDict(frozen=True)

    run: str
    spec: Spec
    metric: str
    seeds: list[SeedResult]
    device: str
    peak_memory: int
    versions: dict[str, str]
    source: str | None = None

    @staticmethod
    def of(run: Run) -> "Result":
        stored = run.read("result")
        measured = {name: value for name, value in stored.items() if name != "seeds"}
        try:
            seeds = [SeedResult(**seed) for seed in stored["seeds"]]
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"result.json of run {run.id} is damaged. Run it again.") from error
        return Result.model_construct(**measured, spec=spec_of(run), seeds=seeds)

    @property
    def load_version(self) -> int:
        """The version of the load stage that made this run's splits."""
        return int(self.versions.get("stages", "1").partition(".")[0])

    @property
    def scores(self) -> list[float]:
        """Each seed's test score."""
        return [seed.score for seed in self.seeds]

    @property
    def mean(self) -> float:
        """The mean of the scores."""
        return fmean(self.scores)

    @property
    def std(self) -> float:
        """The sample standard deviation of the scores."""
        return spread(self.scores)

    @property
    def size(self) -> int:
        return self.seeds[0].size

    @property
    def extent(self) -> Extent | None:
        """That of the largest seed's set. Runs in format 1 did not record it."""
        known = [seed.extent for seed in self.seeds if seed.extent]
        return max(known, key=lambda extent: extent.node_count, default=None)

    @property
    def extent_text(self) -> str:
        which = "The largest set" if len(self.seeds) > 1 else "The set"
        return f"{which} holds {self.extent}." if self.extent else ""

    @property
    def size_text(self) -> str:
        """The size, or its range if the seeds chose their own."""
        sizes = sorted({seed.size for seed in self.seeds})
        return f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"

    @property
    def learning_curves(self) -> list[LearningCurve]:
        """Each seed's learning curve, if the size was "auto"."""
        return [seed.learning_curve for seed in self.seeds if seed.learning_curve]

    @property
    def seconds(self) -> dict[str, float]:
        """Mean seconds a seed in each stage, as first computed."""
        return {stage: fmean(seed.seconds[stage] for seed in self.seeds) for stage in STAGES}

    @property
    def notes(self) -> list[str]:
        return [*self.seeds[0].notes, *filter(None, [self.caveat])]

    @property
    def caveat(self) -> str:
        """Says so if a link task's pairs do no better than a score that needs none."""
        free = [fmean(s) for name, s in self.references.items() if name in (UNTRAINED, UNTUNED)]
        if not free or self.mean > max(free) + SLIGHT:
            return ""
        return f"These pairs add nothing to a score that needs no label: {max(free):.1f}."

    @property
    def references(self) -> dict[str, list[float]]:
        """The scores to read beside these, by name and then by seed."""
        return {name: [s.references[name] for s in self.seeds] for name in self.seeds[0].references}

    @property
    def also(self) -> dict[str, list[float]]:
        """The test scores by the metrics that go with the main one, as PR-AUC with ROC-AUC."""
        return {name: scores for name in OTHER_METRICS if (scores := self.measured(name))}

    @property
    def by_label(self) -> dict[str, list[float]]:
        """If there are several labels, each one's score with each seed whose split has one."""
        names = dict.fromkeys(name for seed in self.seeds for name in seed.by_label)
        return {n: [s.by_label[n] for s in self.seeds if n in s.by_label] for n in names}

    def measured(self, measure: str) -> list[float]:
        """Each seed's value of one of `MEASURES`; none if this evaluator does not report it."""
        if measure in PHASES:
            return [sum(seed.seconds[stage] for stage in PHASES[measure]) for seed in self.seeds]
        if measure == "score":
            return self.scores
        return [seed.details[measure] for seed in self.seeds if measure in seed.details]

    def summary(self) -> dict[str, Any]:
        """The object that `lightgntk run --json` prints."""
        selected = [seed.selected for seed in self.seeds]
        curves = [curve.model_dump() for curve in self.learning_curves]
        return {
            "run": self.run,
            "source": self.source,
            "metric": self.metric,
            "evaluator": self.spec.evaluator,
            "scores": self.scores,
            "mean": self.mean,
            "std": self.std,
            "also": self.also,
            **({"by_label": self.by_label} if self.by_label else {}),
            "size": self.size,
            "extent": self.extent and self.extent.model_dump(),
            **({} if None in selected else {"selected": selected}),
            **({"learning_curves": curves} if curves else {}),
            "seconds": self.seconds,
            "labels_read": self.seeds[0].labels_read,
            "references": self.references,
            "notes": self.notes,
        }


def basis(entry: Entry) -> dict[str, str]:
    """The versions of the code and the data, which a result must share to count as current."""
    return {"lightgntk": VERSION, "stages": stages(), "data": library.checksum(entry)[:12]}


def plug_in_versions(spec: Spec) -> dict[str, str]:
    """The same for the code of a spec's method and evaluator, where those are not ours."""
    used = ((METHODS, spec.method), (EVALUATORS, spec.evaluator))
    return {
        f"plug-in {name}": registry.plug_ins[name].code
        for registry, name in used
        if name and name not in registry.built_in
    }


def spec_of(run: Run) -> Spec:
    """A stored spec as it was run, even if its dataset is no longer here."""
    return Spec.model_construct(**run.record["spec"])
