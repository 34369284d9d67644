"""Whether a set of nodes ranks architectures as all the data does. Each score is a stored run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.node_gnns import ARCHITECTURES, Gnn
from lightgntk_core.pipeline.options import AUTO
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps.ledger import Standing, standings
from lightgntk_core.studies.sweeps.running import complete
from lightgntk_core.tasks.scores import merit, score_text
from lightgntk_core.wording import counted
from lightgntk_core.workspace import library

HEADER = ["Architecture", "This set", "All the data"]


@dataclass(frozen=True)
class Ranking:
    """Each architecture's test scores by seed, when trained on the set and on all the data."""

    scores: dict[str, list[float]]
    whole: dict[str, list[float]]
    metric: str

    @staticmethod
    def of(spec: Spec, found: Mapping[Spec, Standing]) -> "Ranking":
        """Of the architectures for which both runs are done, the best on all the data first."""
        scores, whole, metric = {}, {}, ""
        for name, specs in plan(spec).items():
            ours, theirs = (found[each].result for each in specs)
            if ours and theirs:
                scores[name], whole[name], metric = ours.scores, theirs.scores, ours.metric
        order = sorted(whole, key=lambda name: -merit(fmean(whole[name]), metric))
        scores, whole = ({name: each[name] for name in order} for each in (scores, whole))
        return Ranking(scores, whole, metric)

    @property
    def spearman(self) -> float | None:
        """The rank correlation of the mean scores. None if all of either side are equal."""
        from scipy.stats import spearmanr

        means = [[round(fmean(s), 9) for s in side.values()] for side in (self.scores, self.whole)]
        if any(len(set(side)) < 2 for side in means):
            return None
        return float(spearmanr(*means).statistic)

    @property
    def sentence(self) -> str:
        models = counted(len(self.scores), "architecture")
        if self.spearman is None:
            return f"The scores of {models} do not differ enough to be ranked."
        return f"Over {models}, Spearman's correlation with all the data is {self.spearman:.2f}."

    def table(self) -> list[list[str]]:
        """The rows under `HEADER`, as text."""
        sides = self.scores, self.whole
        return [[n, *(score_text(side[n], self.metric) for side in sides)] for n in self.scores]

    def summary(self) -> dict[str, Any]:
        """What `rank --json` prints."""
        return {"spearman": self.spearman, "scores": self.scores, "whole": self.whole}


def plan(spec: Spec) -> dict[str, tuple[Spec, Spec]]:
    """Each architecture's run on the set, which all of them share, and on all the data."""
    if spec.level not in Gnn.levels:
        raise UserError(f"Architectures are ranked on nodes, not at {spec.level} level.")
    if spec.method == "whole":
        raise UserError("whole is what a set's ranking is compared with. Choose another method.")
    if spec.size == AUTO:
        raise UserError("Each architecture would find another size. Give a number as the size.")
    planned = {}
    for name in ARCHITECTURES:
        scored = spec.model_dump() | {"evaluator": Gnn.name, "architecture": name}
        ours = Spec.where_applicable(scored)
        planned[name] = ours, Spec(**ours.protocol(), method="whole")
    return planned


def specs_for(spec: Spec) -> list[Spec]:
    """The runs of a ranking. The slow ones, on all the data, last."""
    return [each for side in zip(*plan(spec).values(), strict=True) for each in side]


def rank(spec: Spec, starting: Callable[[Spec], None] = lambda spec: None) -> Ranking:
    """Train 20 architectures on a set of nodes and on all the data, and compare the two rankings.

    Each score is a stored run, and those that the workspace has already are used again.

    Args:
        spec: What makes the set, such as a result's `spec`. Its evaluator is replaced.
        starting: Is called with the spec of each run that has to be computed.

    Returns:
        Its `spearman` is the rank correlation, and `scores` and `whole` hold the test scores.
    """
    if not isinstance(spec, Spec):
        raise UserError(f"Give a Spec, such as a result's spec, not a {type(spec).__name__}.")
    spec = library.ready(spec)
    specs = specs_for(spec)
    for some in (specs[:1], specs):  # A set that cannot be made fails once, and early.
        complete(some, starting)
        found = standings(some)
        for each, standing in found.items():
            if not standing.result:
                cause = standing.error or f"The run was {standing.state}."
                raise UserError(f"{each.method} with {each.get('architecture')}: {cause}")
    return Ranking.of(spec, found)
