"""The published rule: keep the samples whose lowest similarity to validation is lowest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from lightgntk_core.component import ALL_TARGETS, Sizes
from lightgntk_core.methods.base import FITTED_VALIDATION, SAMPLED_SPECTRA, TRAINING, Selector

if TYPE_CHECKING:
    from lightgntk_core.methods.distilled import Selection
    from lightgntk_core.methods.problem import Problem


class LightGntk(Selector):
    name = "lightgntk"
    about = "The paper's rule, on a sampled spectrum"
    spectra: ClassVar[tuple[str, ...]] = SAMPLED_SPECTRA
    targets = ALL_TARGETS

    gradient: Literal["jacobian", "loss"] = Field(
        default="jacobian", description="Which gradient the kernel compares"
    )
    mc_rounds: int = Field(
        default=0, ge=0, le=1000, description="Monte Carlo batchings to average; 0 for none"
    )
    mc_batch: int = Field(default=8, ge=1, le=10**6, description="Samples in a Monte Carlo batch")

    @classmethod
    def idle(cls, level: str, chosen: dict[str, Any]) -> dict[str, str]:
        return {} if chosen.get("mc_rounds") else {"mc_batch": f"{cls.name} without mc_rounds"}

    def distill(self, problem: Problem) -> Selection:
        from lightgntk_core.kernels import gradient

        h = problem.embeddings
        train, valid = gradient.of_task(problem.task, h.train, h.valid, self.gradient)
        if self.mc_rounds:
            train = gradient.monte_carlo(train, self.mc_rounds, self.mc_batch, problem.generator)
            valid = gradient.monte_carlo(valid, self.mc_rounds, self.mc_batch, problem.generator)
        scores = gradient.lowest_similarity(train, valid, problem.progress)
        return problem.select_by_stratum(
            lambda members, count: members[scores[members].argsort(stable=True)[:count]],
            trace={"scores": scores},
            labels_read=FITTED_VALIDATION if self.gradient == "loss" else TRAINING,
        )

    def memory(self, sizes: Sizes) -> float:
        from lightgntk_core.kernels.gradient import ROWS, TILE

        residuals = sizes.outputs if self.gradient == "loss" else 0
        explicit = 12 * sizes.width * max(residuals, 1) if self.mc_rounds else 0
        tiles = 2 * min(sizes.train, ROWS) * min(sizes.samples - sizes.train, TILE * sizes.batching)
        return sizes.samples * (6 * residuals + explicit) + tiles


class Gntk(LightGntk):
    name = "gntk"
    about = "The paper's rule, on the exact kernel"
    spectra = ("exact",)
