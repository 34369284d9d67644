"""How a run makes its encoder, when the user brings none. Another kind is another recipe."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from lightgntk_core.component import Component, Sizes

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from lightgntk_core.encoders.base import Encoder
    from lightgntk_core.progress import Progress
    from lightgntk_core.tasks.task import Task


class PretrainedGin(Component):
    name = "gin"
    about = "A GIN that is pretrained without labels"
    # Whole graphs are told apart as well by random weights: see sweeps/ours/pretraining.toml.
    defaults_at = {"graph": {"layers": 3, "pretrain_steps": 0}, "node": {"pretrain_steps": 100}}

    pretrain_steps: int = Field(
        default=200, ge=0, le=10**5, description="Pretraining steps for the backbone"
    )
    width: int = Field(default=64, ge=4, le=2048, description="The width of the backbone's layers")
    layers: int = Field(default=2, ge=1, le=8, description="How many layers the backbone has")

    def fit(self, task: Task, generator: Generator, progress: Progress) -> dict[str, Tensor]:
        """The encoder's weights, which are what the cache keeps."""
        from lightgntk_core.encoders.pretraining import pretrain

        gin = pretrain(task, self.width, self.layers, self.pretrain_steps, generator, progress)
        return gin.state_dict()

    def restore(self, level: str, weights: dict[str, Tensor]) -> Encoder:
        from lightgntk_core.encoders.gin import restore_gin

        return restore_gin(level, weights)

    def memory(self, sizes: Sizes) -> float:
        return sizes.active * sizes.width * 6 * max(sizes.layers - 1, 1)
