"""The whole training split, as the reference for every other method."""

import torch

from lightgntk_core.methods.distilled import Distilled, Problem


def select(problem: Problem) -> Distilled:
    return problem.selected(torch.arange(len(problem.task.train), device=problem.task.device))
