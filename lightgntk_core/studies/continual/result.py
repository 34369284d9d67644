"""What a continual run measured."""

from __future__ import annotations

from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel, ConfigDict

from lightgntk_core.studies.continual.spec import ContinualSpec
from lightgntk_core.tasks.scores import score_text, spread
from lightgntk_core.workspace.runs import Run

KIND = "continual"
EQUAL_BYTES, CLOSED_FORM = "herding, equal bytes", "closed form"
NO_MEMORY, JOINT = "no memory", "joint"
HEADER = ["Learns from", "AP", "AF", "Items", "Memory", "Seconds"]


class Course(BaseModel):
    """One way through the tasks, for one seed.

    `matrix[k][t]` is the accuracy on task t ≤ k after task k. `items` and `bytes` are what is
    kept after the last of those, and `seconds` is all the time spent learning them.
    """

    model_config = ConfigDict(frozen=True)

    matrix: list[list[float]]
    items: int
    bytes: int
    seconds: float

    @property
    def ap(self) -> float:
        """Average performance: the mean of the last row."""
        return fmean(self.matrix[-1])

    @property
    def af(self) -> float:
        """Average forgetting: the mean change on each earlier task since it was learnt."""
        return fmean([self.matrix[-1][t] - row[t] for t, row in enumerate(self.matrix[:-1])] or [0])


class Row(BaseModel):
    """One way through the tasks, for each seed so far. The last may be unfinished."""

    model_config = ConfigDict(frozen=True)

    courses: list[Course]

    @property
    def matrix(self) -> list[list[float]]:
        """The mean over the seeds that have reached each row."""
        steps = range(len(self.courses[0].matrix))
        reached = ([c.matrix[k] for c in self.courses if k < len(c.matrix)] for k in steps)
        return [list(map(fmean, zip(*rows, strict=True))) for rows in reached]

    def each(self, measure: str) -> list[float]:
        return [getattr(course, measure) for course in self.courses]

    def mean(self, measure: str) -> float:
        return fmean(self.each(measure))

    def cells(self) -> list[str]:
        """The columns of `HEADER` after the first."""
        scores = [score_text(self.each(measure)) for measure in ("ap", "af")]
        sizes = [f"{self.mean('items'):,.0f}", f"{self.mean('bytes') / 1000:,.0f} kB"]
        return [*scores, *sizes, f"{self.mean('seconds'):.2f}"]

    def summary(self) -> dict[str, Any]:
        """Means over seeds. The matrix is square: no class is predicted before it is learnt."""
        matrix = self.matrix
        return {
            "ap": self.mean("ap"),
            "af": self.mean("af"),
            "matrix": [row + [0.0] * (len(matrix) - len(row)) for row in matrix],
            "scores": self.each("ap"),
            "std": spread(self.each("ap")),
            **{measure: self.mean(measure) for measure in ("items", "bytes", "seconds")},
        }


class ContinualResult(BaseModel):
    """What a continual run measured. It is stored as the run goes, so it may be partial.

    Attributes:
        run: The run's id.
        rows: The chosen method's measures and then each reference's, by name. A row's `mean("ap")`
            is its average performance.
        data: Each seed's fingerprint of the tasks.
    """

    model_config = ConfigDict(frozen=True)

    run: str
    spec: ContinualSpec
    tasks: list[list[str]]
    rows: dict[str, Row]
    data: list[str]
    notes: list[str]
    device: str
    versions: dict[str, str]
    source: str | None = None

    @staticmethod
    def of(run: Run) -> ContinualResult:
        stored = run.read("result")
        rows = {name: Row(**row) for name, row in stored.pop("rows").items()}
        return ContinualResult.model_construct(**stored, spec=spec_of(run), rows=rows)

    @property
    def ap(self) -> float:
        """Average performance: the mean accuracy over all tasks, after the last."""
        return self.rows[self.spec.method].mean("ap")

    @property
    def af(self) -> float:
        """Average forgetting: the mean change on each earlier task since it was learnt."""
        return self.rows[self.spec.method].mean("af")

    @property
    def matrix(self) -> list[list[float]]:
        """The accuracy on task t after task k, at [k][t], as a mean over the seeds."""
        return self.rows[self.spec.method].matrix

    @property
    def finished(self) -> dict[str, Row]:
        """The rows, with only the seeds that have been through every task."""
        whole = {
            name: [course for course in row.courses if len(course.matrix) == len(self.tasks)]
            for name, row in self.rows.items()
        }
        return {name: Row(courses=courses) for name, courses in whole.items() if courses}

    def summary(self) -> dict[str, Any]:
        """The object that `lightgntk continual --json` prints."""
        rows = {name: row.summary() for name, row in self.rows.items()}
        own = rows.pop(self.spec.method)
        return {
            "run": self.run,
            "source": self.source,
            **own,
            "tasks": self.tasks,
            "references": rows,
            "notes": self.notes,
        }


def spec_of(run: Run) -> ContinualSpec:
    """A stored spec as it was run, even if its dataset is no longer here."""
    return ContinualSpec.model_construct(**run.record["spec"])


def memory_path(run: Run, seed: int) -> Path:
    """The file of a seed's last memory, which `Memory.load` opens."""
    return run.folder / f"memory-{seed}.safetensors"
